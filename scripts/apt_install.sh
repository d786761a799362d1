#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing, or prints the command that does.
set -euo pipefail

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu; going on as if the equivalents of these are installed: $*" >&2
  exit 0
fi
missing=()
for package in "$@"; do
  [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
    missing+=("$package")
done
((${#missing[@]})) || exit 0

command="apt-get update && apt-get install -y --no-install-recommends ${missing[*]}"
if ((EUID == 0)); then
  DEBIAN_FRONTEND=noninteractive sh -c "$command"
elif sudo -n true 2>/dev/null; then
  sudo DEBIAN_FRONTEND=noninteractive sh -c "$command"
else
  echo "Packages are missing that this user may not install. Run this, then try again:" >&2
  echo "  sudo sh -c '$command'" >&2
  exit 1
fi
