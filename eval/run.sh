#!/bin/sh
# Installs the Python contestant if it will run, and starts the evaluation.
# Usage: eval/run.sh PROVIDER:MODEL [flags of `go run ./eval -h`]
set -eu
cd "$(dirname "$0")/.."
. compat/venv.sh

model=$1
shift
case $model in
ollama:*)
	venv=.cache/eval-venv
	install eval/python/requirements.txt
	;;
esac
exec go run ./eval -model "$model" "$@"
