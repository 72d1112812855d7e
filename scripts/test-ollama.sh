#!/bin/sh
# Runs the tests that need a real Ollama server. They start and stop it
# themselves. Arguments go to `go test`, as in: scripts/test-ollama.sh -v
set -eu
cd "$(dirname "$0")/.."

version=0.24.0
prefix=$PWD/.cache/ollama-$version

if ! command -v ollama >/dev/null; then
	if [ ! -x "$prefix/bin/ollama" ]; then
		if ! command -v micromamba >/dev/null; then
			echo "test-ollama: neither ollama nor micromamba is in PATH; install Ollama, or micromamba so that this script can fetch it" >&2
			exit 1
		fi
		echo "test-ollama: installing Ollama $version from conda-forge in $prefix" >&2
		micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "ollama=$version=cpu*"
	fi
	PATH=$prefix/bin:$PATH
fi

exec go test -tags ollama -run '^TestRealServer' -count 1 -timeout 5m ./model/ollama ./model/provider ./internal/doctor ./examples/lab "$@"
