# shellcheck shell=sh
# Sourced by the scripts beside it, from the repository's root.

venv=.cache/compat-venv

# install puts a requirements file's pinned packages into the venv.
install() {
	[ -x "$venv/bin/python" ] || "${PYTHON:-python3}" -m venv "$venv"
	"$venv/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$1"
}
