#!/bin/sh
# Tests the inspector in a browser. Needs Node.js 20 or later, and Chromium in PATH or in
# $CHROMIUM.
#
#   compat/inspector/run.sh               the tests
#   compat/inspector/run.sh measure       times on a thread of 9,999 steps
#   compat/inspector/run.sh screenshot    writes docs/inspector.png
set -eu
cd "$(dirname "$0")"

if ! CHROMIUM=$(command -v "${CHROMIUM:-chromium}"); then
	echo "inspector: there is no Chromium; install it, or set CHROMIUM to its path" >&2
	exit 1
fi
if ! cmp -s package-lock.json node_modules/.installed; then
	npm ci --ignore-scripts --no-audit --no-fund
	cp package-lock.json node_modules/.installed
fi
PROGRAMS=$(cd ../.. && pwd)/.cache/inspector
export CHROMIUM PROGRAMS
go build -o "$PROGRAMS/" ./scripted ../../cmd/deepstep

exec node "${1:-page.test}.js"
