#!/bin/sh
# Checks the engine and the agents without cgo: builds them, checks what opening SQLite says,
# and type-checks them for other platforms. The arguments name other packages for that last
# step, as in: scripts/test-nocgo.sh ./...
set -eu
cd "$(dirname "$0")/.."

# The caller's flags may ask for the race detector, which needs cgo. Code that is only
# thrown away is not worth optimizing.
export CGO_ENABLED=0 GOGC=400 GOFLAGS="-buildvcs=false -vet=off '-gcflags=all=-N -l -dwarf=false'"

# The JavaScript engine and the providers' SDKs would take minutes.
agents=$(go list ./prebuilt/... | grep -v -e /interpreter -e /internal/)
packages="./graph ./reducers ./checkpoint ./checkpoint/threads ./store ./tool ./model ./model/ollama ./model/modeltest $agents"

# The store and the server's tables take the database that sqlite.Open returns.
# shellcheck disable=SC2086 # import paths hold no spaces
go build $packages ./store/sqlite ./server/sqlite
go test -v -run TestOpenSaysThatItNeedsCgo ./checkpoint/sqlite

for platform in darwin/arm64 windows/amd64; do
	echo "type-checking for $platform"
	# shellcheck disable=SC2086,SC2048
	go run ./internal/install/typecheck "$platform" ${*:-$packages}
done
