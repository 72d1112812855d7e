#!/bin/sh
# Runs the tests that need a real OllaBridge in front of a real Ollama. They start
# and stop both themselves. Arguments go to `go test`.
set -eu
cd "$(dirname "$0")/.."

version=0.1.9
prefix=$PWD/.cache/ollabridge-$version

if [ ! -x "$prefix/bin/ollabridge" ]; then
	echo "test-ollabridge: installing OllaBridge $version from PyPI in $prefix" >&2
	python3 -m venv "$prefix"
	"$prefix/bin/pip" install --quiet "ollabridge==$version"
fi

PATH=$prefix/bin:$PATH exec scripts/test-ollama.sh -run '^TestRealOllaBridge' "$@"
