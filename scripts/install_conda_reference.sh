#!/usr/bin/env bash
# Installs a reference program from conda-forge into the cache, and prints its prefix.
set -euo pipefail

case "${1:-}" in
  fans) package=fans=0.6.2 program=FANS ;;
  mfront) package=mfront=5.1 program=mfront ;;
  *)
    echo "usage: $0 fans|mfront" >&2
    exit 2
    ;;
esac
prefix="${DMNKIT_CACHE:-$HOME/.cache/dmnkit}/$1"

if [[ ! -x $prefix/bin/$program ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "Installing $1 needs micromamba. Put it on the PATH, then try again; see" >&2
    echo "  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "$package" >&2
fi
echo "$prefix"
