#!/bin/sh
# Compares Deepstep with Python's LangGraph on N random graphs, and with Deep Agents
# on scripted conversations. Needs Python 3.11+.
#
#   compat/run.sh [N]                  both
#   compat/run.sh engine  [-n N] [-seed FIRST] [-record FILE]
#   compat/run.sh harness [-n N] [-seed FIRST] [-record FILE] [-only TITLE] [-show]
#
# To renew the samples that go test replays:
#
#   compat/run.sh engine -n 200 -record compat/engine/testdata/recorded.json.gz
#   compat/run.sh harness -n 7 -record compat/harness/testdata/recorded.json.gz
set -eu
cd "$(dirname "$0")/.."
. compat/venv.sh

engine() {
	install compat/engine/requirements.txt
	go run ./compat/engine "$@" "$venv/bin/python" compat/engine/runner.py
}

harness() {
	install compat/harness/requirements.txt
	go run ./compat/harness "$@" "$venv/bin/python" -B compat/harness/reference.py
}

case ${1:-} in
engine | harness) "$@" ;;
*[!0-9]*)
	echo "usage: compat/run.sh [N], or compat/run.sh engine|harness [flags]" >&2
	exit 2
	;;
*)
	engine -n "${1:-2000}"
	echo
	harness
	;;
esac
