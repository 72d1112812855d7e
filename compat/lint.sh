#!/bin/sh
# Runs ruff and mypy --strict on the repository's Python, and eslint on the checks of
# the clients. Files under testdata are input for tests, flawed on purpose, and are left out.
set -eu
cd "$(dirname "$0")/.."
. compat/venv.sh

install compat/requirements-lint.txt
# mypy needs the packages that the code imports.
for requirements in compat/*/requirements.txt; do
	install "$requirements"
done
# The evaluation's pins conflict with those, so they have a venv of their own.
(venv=.cache/eval-venv && install eval/python/requirements.txt)

sources() {
	git ls-files -z --cached --others --exclude-standard '*.py' ':!:*/testdata/*' "$@"
}
sources | xargs -0 "$venv/bin/ruff" check --no-cache --config compat/ruff.toml
sources | xargs -0 "$venv/bin/ruff" format --no-cache --config compat/ruff.toml --check
sources ':!:eval/*' | xargs -0 "$venv/bin/mypy" --strict --cache-dir .cache/mypy
"$venv/bin/mypy" --strict --cache-dir .cache/mypy-eval --python-executable .cache/eval-venv/bin/python eval/python

linters=bench/peers/js/lint
install_js $linters
$linters/node_modules/.bin/eslint --config $linters/eslint.config.js --max-warnings 0 compat/server/js/*.js
