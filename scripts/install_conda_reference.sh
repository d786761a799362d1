#!/usr/bin/env bash
# Installs a reference program from conda-forge into the cache, and prints its prefix.
set -euo pipefail

case "${1:-}" in
  fans) package=fans=0.6.2 proof=bin/FANS ;;
  mfront) package=mfront=5.1 proof=bin/mfront ;;
  onnxruntime) package="onnxruntime-cpp=1.24.*=*cpu" proof=include/onnxruntime ;;
  *)
    echo "usage: $0 fans|mfront|onnxruntime" >&2
    exit 2
    ;;
esac
prefix="${DMNKIT_CACHE:-$HOME/.cache/dmnkit}/$1"

if [[ ! -e $prefix/$proof ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "Installing $1 needs micromamba. Put it on the PATH, then try again; see" >&2
    echo "  https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "$package" >&2
fi
echo "$prefix"
