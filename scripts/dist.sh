#!/bin/sh
# Writes an archive of the command for this platform, and its checksum, to a folder.
# Further arguments go to `go build`, as in: scripts/dist.sh dist -trimpath
set -eu
mkdir -p "${1:?name the folder to write to}"
out=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/.."

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
trap 'exit 1' HUP INT TERM
umask 022

sha256() {
	if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi
}

# Without a C compiler, Go would otherwise build a command that cannot open SQLite.
export CGO_ENABLED=1
go build -buildvcs=auto "$@" -o "$stage/deepstep" ./cmd/deepstep

version=$(go version -m "$stage/deepstep" | awk '$1 == "mod" { gsub(/[()]/, "", $3); print $3 }')
name=deepstep_${version}_$(go env GOOS)_$(go env GOARCH)
mkdir "$stage/$name"
mv "$stage/deepstep" "$stage/$name"
cat LICENSE >"$stage/$name/LICENSE"
scripts/notices.sh >"$stage/$name/THIRD_PARTY_NOTICES"
(cd "$stage/$name" && sha256 deepstep LICENSE THIRD_PARTY_NOTICES >SHA256SUMS)

# The archive names no user of this machine, and holds none of macOS's extra files.
if tar --version | grep -q GNU; then
	set -- --owner=0 --group=0
else
	set -- --uid 0 --gid 0 --no-xattrs
fi
COPYFILE_DISABLE=1 tar "$@" --numeric-owner -C "$stage" -czf "$stage/$name.tar.gz" "$name"
mv "$stage/$name.tar.gz" "$out"
(cd "$out" && sha256 "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$out/$name.tar.gz"
