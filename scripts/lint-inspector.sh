#!/bin/sh
# Runs eslint on the inspector's page and its tests, and tsc on the page. It uses the
# linters that bench/lint.sh installs, so it runs after that.
set -eu
cd "$(dirname "$0")/.."

lint=bench/peers/js/lint
$lint/node_modules/.bin/eslint --config $lint/eslint.config.js --max-warnings 0 server/internal/ui/page/*.js compat/inspector/*.js
$lint/node_modules/.bin/tsc --project server/internal/ui
