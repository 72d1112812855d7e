#!/bin/sh
# Tests the MCP client against the protocol's reference server, which needs
# Node.js 20 or later. Arguments go to `go test`, as in: scripts/test-mcp.sh -v
set -eu
cd "$(dirname "$0")/.."

version=2026.8.31
prefix=$PWD/.cache/mcp-everything-$version

if [ ! -x "$prefix/node_modules/.bin/mcp-server-everything" ]; then
	if ! command -v npm >/dev/null; then
		echo "test-mcp: npm is not in PATH; install Node.js" >&2
		exit 1
	fi
	echo "test-mcp: installing the reference server $version in $prefix" >&2
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$prefix" "@modelcontextprotocol/server-everything@$version"
fi
PATH=$prefix/node_modules/.bin:$PATH

exec go test -tags integration -run '^TestReferenceServer' -count 1 -timeout 5m ./tool/mcp "$@"
