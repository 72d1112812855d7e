package sandbox

// The scripts are constants. Names reach them only as quoted arguments, and a
// tool only as absolute paths or after "./", so none can pass for an option.

// prelude defines what the scripts share. A status from 80 up is in failures.
//
// resolve sets $r to the real path, without a slash at the end, that a path of the
// tree leads to. The x keeps $(...) from dropping newlines at the end of a name.
const prelude = `export LC_ALL=C
cd -P "$1" 2>/dev/null || exit 87
root=${PWD%/}; shift
resolve() {
	r=$root rest=$1/ links=0
	while [ -n "$rest" ]; do
		part=${rest%%/*} rest=${rest#*/}
		case $part in ''|.) continue;; ..) r=${r%/*}; continue;; esac
		if [ -L "$r/$part" ]; then
			[ $((links += 1)) -le 40 ] || return 85
			to=$(readlink "$r/$part" && echo x) || return 1
			case $to in /*) r=;; esac
			rest=${to%?x}/$rest
		else r=$r/$part; fi
	done
	case $r/ in "$root"/*) ;; *) return 84;; esac
}
regular() {
	[ ! -d "$r/" ] || exit 81
	[ -e "$r" ] || exit 80
	[ -f "$r" ] || exit 86
}
readable() { resolve "$1" || exit; regular; [ -r "$r" ] || exit 83; }
checksum() { cksum <"$r" 2>/dev/null || md5sum <"$r"; }
if stat -c %f / >/dev/null 2>&1
then flag=-c format='%f %s %Y %n//'
else flag=-f format='%Xp %z %m %N//'; fi
`

const resolveScript = `resolve "$1" || exit; printf %s "${r#"$root"}"`

const locateScript = `readable "$1"; printf %s "$r"`

const checksumScript = `readable "$1"; checksum && printf %s "$r"`

const deleteScript = `resolve "$1" || exit
[ -e "$r/$2" ] || [ -L "$r/$2" ] || exit 80
[ -w "$r/" ] || exit 83
rm -rf "$r/$2"`

// replaceScript takes a path, the uploaded content, and a checksum or "". The
// rename makes it atomic, and the copy keeps the old file's mode and owner.
const replaceScript = `resolve "$1" || exit
[ ! -d "$r/" ] || exit 81
dir=${r%/*}; above=$dir
while [ -n "$above" ] && [ ! -e "$above" ]; do above=${above%/*}; done
[ -d "$above/" ] || exit 82
[ -w "$above/" ] || exit 83
new=$dir/.${2##*/}
trap 'rm -f "$new" "$2"' EXIT
if [ -e "$r" ]; then
	regular
	[ -w "$r" ] || exit 83
	cp -p "$r" "$new" || exit
elif [ -n "$3" ]; then exit 88
else mkdir -p "$dir/" || exit; fi
cat "$2" >"$new" || exit
[ -z "$3" ] || [ "$(checksum)" = "$3" ] || exit 88
mv -f "$new" "$r"`

const enter = `resolve "$1" || exit
[ -d "$r/" ] || { [ -e "$r" ] && exit 82; exit 80; }
cd "$r/" 2>/dev/null && [ -r . ] || exit 83
`

// listScript prints a record for each child: mode, size, time and name, and then
// "//" and a newline, which no name can hold.
const listScript = enter + `find . ! -name . -prune -exec stat "$flag" "$format" {} +`

// treeScript prints the records of a whole tree, up to $2 bytes. They are followed
// by a dot only if none is missing.
const treeScript = enter + `{ find . ! -name . -exec stat "$flag" "$format" {} + && printf .; } 2>/dev/null | head -c "$2"`

// targetsScript prints a record for what each link leads to, or an empty one.
const targetsScript = `for link do
	resolve "$link" && stat "$flag" "$format" "${r:-/}" 2>/dev/null || echo //
done`

// packScript puts files in the archive $1, leaving out those it cannot read.
const packScript = `out=$1; shift; umask 077
tar -cf - "$@" 2>/dev/null | gzip -1 >"$out"`
