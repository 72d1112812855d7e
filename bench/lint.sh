#!/bin/sh
# Runs eslint and tsc on the JavaScript worker. It installs the linters, not the
# peers. The Python worker is checked with the rest of the Python, by compat/lint.sh.
set -eu
cd "$(dirname "$0")/peers/js"

if ! cmp -s lint/package-lock.json lint/node_modules/.installed; then
	(cd lint && npm ci --ignore-scripts --no-audit --no-fund && cp package-lock.json node_modules/.installed)
fi
lint/node_modules/.bin/eslint --config lint/eslint.config.js --max-warnings 0 ./*.js
lint/node_modules/.bin/tsc --project lint
