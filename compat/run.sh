#!/bin/sh
# Compares Deepstep with Python's LangGraph on N random cases. Needs Python 3.11+.
#
#   compat/run.sh [N] [-seed FIRST] [-record FILE]
#
# To renew the sample that go test replays:
#
#   compat/run.sh 200 -record compat/engine/testdata/recorded.json.gz
set -eu
cd "$(dirname "$0")/.."
. compat/venv.sh

cases=2000
case ${1:-} in [0-9]*) cases=$1 && shift ;; esac

install compat/engine/requirements.txt
exec go run ./compat/engine -n "$cases" "$@" "$venv/bin/python" compat/engine/runner.py
