#!/bin/sh
# Prints the licences and notices of all that the command links. Most of them must go
# with every copy of the binary.
set -eu
cd "$(dirname "$0")/.."

# This one is listed as it is, with a warning. Any other without a licence stops the script.
unlicensed=github.com/nexus-rpc/nexus-proto-annotations@v0.1.0

section() {
	printf '\n======== %s ========\n\n' "$1"
	cat "$2"
}

# notices prints the paths of those in a folder.
notices() {
	find "$1" -maxdepth 1 -type f ! -name '*.go' \
		\( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'copyright*' -o -iname '*notice*' -o -iname 'patents*' \)
}

echo "Deepstep's command includes the software below, unchanged. The source of each module is"
echo "at the address in its heading, and \`go mod download MODULE@VERSION\` fetches it."

# Some packagers move Go's licence. The libraries that Go vendors have the same one.
go_licence=$(go env GOROOT)/LICENSE
[ -f "$go_licence" ] || go_licence=$(go env GOROOT)/src/vendor/golang.org/x/net/LICENSE
section "Go, $(go env GOVERSION)" "$go_licence"

packages=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}|{{.Dir}}|{{$.Dir}}{{end}}{{end}}' ./cmd/deepstep)

# A package may have a licence of its own, in any folder from its module's down.
folders=$(printf '%s\n' "$packages" | while IFS='|' read -r module top folder; do
	while [ "${#folder}" -ge "${#top}" ]; do
		printf '%s|%s|%s\n' "$module" "$top" "$folder"
		folder=${folder%/*}
	done
done | LC_ALL=C sort -u)

printf '%s\n' "$folders" | while IFS='|' read -r module top folder; do
	files=$(notices "$folder" | LC_ALL=C sort)
	if [ -n "$files" ]; then
		printf '%s\n' "$files" | while IFS= read -r file; do section "$module, ${file#"$top"/}" "$file"; done
	elif [ "$folder" = "$top" ] && [ "$module" = "$unlicensed" ]; then
		echo "Temporal's API depends on this module, which has no licence file." | section "$module, no licence" -
		echo "notices: $module, which Temporal's API needs, has no licence file" >&2
	elif [ "$folder" = "$top" ]; then
		echo "notices: $module has no licence file: find out whether it may be shipped" >&2
		exit 1
	fi
done
