#!/bin/sh
# Runs ruff and mypy --strict on the repository's Python. Files under testdata are
# input for tests, flawed on purpose, and are left out.
set -eu
cd "$(dirname "$0")/.."
. compat/venv.sh

install compat/requirements-lint.txt
# mypy needs the packages that the code imports.
for requirements in compat/*/requirements.txt; do
	install "$requirements"
done

sources() {
	git ls-files -z --cached --others --exclude-standard '*.py' ':!:*/testdata/*'
}
sources | xargs -0 "$venv/bin/ruff" check --no-cache --config compat/ruff.toml
sources | xargs -0 "$venv/bin/ruff" format --no-cache --config compat/ruff.toml --check
sources | xargs -0 "$venv/bin/mypy" --strict --cache-dir .cache/mypy
