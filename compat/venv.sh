# shellcheck shell=sh
# Sourced by the scripts beside it, from the repository's root.

venv=.cache/compat-venv

# install puts a requirements file's pinned packages into the venv.
install() {
	[ -x "$venv/bin/python" ] || "${PYTHON:-python3}" -m venv "$venv"
	"$venv/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$1"
}

# install_js puts a folder's locked packages into its node_modules, unless they are there.
install_js() {
	cmp -s "$1/package-lock.json" "$1/node_modules/.installed" ||
		(cd "$1" && npm ci --ignore-scripts --no-audit --no-fund && cp package-lock.json node_modules/.installed)
}
