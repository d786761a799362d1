#!/usr/bin/env bash
# Creates .venv from the Python named in $1, and installs what Debian's own Python lacks for it.
set -euo pipefail

python=${1:-python3}
apt_install=$(dirname "$0")/apt_install.sh

command -v "$python" >/dev/null || "$apt_install" "$python"
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  echo "dmnkit needs Python 3.11 or newer. Name one, as in: make PYTHON=python3.11 setup" >&2
  exit 1
fi
if [[ $("$python" -c 'import sys; print(sys.base_prefix)') == /usr ]]; then
  package=$("$python" -c 'import sys; print("python%d.%d" % sys.version_info[:2])')
  "$apt_install" "$package-venv" "$package-dev"
fi
"$python" -m venv .venv
