#!/bin/sh
# Compares Deepstep with Python's LangGraph on N random graphs, and with Deep Agents
# on scripted conversations, and runs LangGraph's clients against the server. Needs
# Python 3.11+, and Node.js 20+ for the clients.
#
#   compat/run.sh [N]                  all, with a random sequence of file calls
#                                      for each backend and for every 50 graphs
#   compat/run.sh engine  [-n N] [-seed FIRST] [-record FILE]
#   compat/run.sh harness [-n N] [-seed FIRST] [-record FILE] [-only TITLE] [-show]
#   compat/run.sh clients [URL]        URL serves compat/server/graphs; by default, one is started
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

clients() {
	install compat/engine/requirements.txt
	install_js compat/server/js
	# Python's client warns that it is going to drop threads.stream().
	go run ./compat/server -url "${1:-}" sh -ec "
		$venv/bin/python -B -W ignore -m unittest discover --start-directory compat/server/python
		node --test --test-timeout=300000 --test-reporter=spec compat/server/js/*.test.js"
}

case ${1:-} in
engine | harness | clients) "$@" ;;
*[!0-9]*)
	echo "usage: compat/run.sh [N], or compat/run.sh engine|harness [flags], or compat/run.sh clients [URL]" >&2
	exit 2
	;;
*)
	engine -n "${1:-2000}"
	echo
	harness -n $((7 + ${1:-2000} / 50))
	echo
	clients
	;;
esac
