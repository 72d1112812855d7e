#!/bin/sh
# Checks for what the labs need and builds the programs in bin/. It installs nothing.
set -eu
cd "$(dirname "$0")/../.."

has() { command -v "$1" >/dev/null; }
found() { printf 'found    %s\n' "$1"; }
missing() { printf 'MISSING  %s\n' "$1"; }

# Inside the module this fails if Go is too old and cannot fetch a newer toolchain.
can_build=yes
if has go && go list -m >/dev/null; then
	found "$(go version)"
	compiler=$(go env CC)
	if ! has "${compiler%% *}"; then
		missing "a C compiler, for SQLite: sudo apt install build-essential, or on macOS xcode-select --install"
		can_build=
	elif [ "$(go env CGO_ENABLED)" != 1 ]; then
		missing "cgo, for SQLite: export CGO_ENABLED=1"
		can_build=
	else
		found "the C compiler $compiler"
	fi
else
	while read -r word version; do
		if [ "$word" = go ]; then missing "Go $version or later: get it from https://go.dev/dl"; fi
	done <go.mod
	can_build=
fi

if has ollama; then
	found "Ollama, at $(command -v ollama)"
else
	missing "Ollama: get it from https://ollama.com/download, or set OLLAMA_HOST in .env to a machine that runs it"
fi
if has ollabridge; then
	found "OllaBridge, at $(command -v ollabridge)"
else
	echo "optional OllaBridge, only for make ollabridge: pipx install ollabridge"
fi

if [ -z "$can_build" ]; then
	echo "Nothing was built. Get what is missing, and run make setup again." >&2
	exit 1
fi
echo "Building bin/deepstep and bin/lab. The first time takes a few minutes."
go build -o bin/ ./cmd/deepstep ./examples/lab
echo "Built. Next: make env"
