#!/usr/bin/env bash
# Builds CalculiX with support for external user materials, which its packaged binaries lack, from
# the source package of this Debian or Ubuntu machine. Prints the path of the program.
set -euo pipefail

cache=${DMNKIT_CACHE:-$HOME/.cache/dmnkit}
program=$cache/calculix/ccx

# A private copy of the distribution's sources, turned into deb-src, so that /etc stays as it is.
fetch_source() {
  local apt=$PWD/apt file
  mkdir -p "$apt/sources" "$apt/lists/partial" "$apt/cache"
  for file in /etc/apt/sources.list /etc/apt/sources.list.d/{debian,ubuntu}.{list,sources}; do
    [[ -f $file ]] || continue
    sed -E -e '/^\s*deb-src\s/d' -e 's/^\s*deb\s/deb-src /' -e 's/^Types:.*/Types: deb-src/' \
      "$file" >"$apt/sources/${file##*/}"
  done
  local options=(-qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$apt/sources"
    -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt/cache" -o "APT::Sandbox::User=$(id -un)")
  apt-get "${options[@]}" update
  apt-get "${options[@]}" source calculix-ccx
}

# Unoptimized, since that builds several times faster and the tests' meshes are small.
compile() {
  local source
  source=$(dirname "$(find "$PWD" -name Makefile.inc -path '*/src/*' ! -path '*/.pc/*' -print -quit)")
  if ! make -C "$source" -j"$(nproc)" CC=gcc FC=gfortran \
    CFLAGS="-w -I/usr/include/spooles -DARCH=Linux -DSPOOLES -DARPACK -DMATRIXSTORAGE -DUSE_MT=1 \
      -DCALCULIX_EXTERNAL_BEHAVIOURS_SUPPORT -std=gnu17 -Wno-implicit-function-declaration \
      -Wno-incompatible-pointer-types -Wno-int-conversion -Wno-implicit-int -Wno-return-mismatch" \
    FFLAGS="-w -fallow-argument-mismatch -fopenmp" \
    LIBS="-l:libspooles.so.2.2 -l:libarpack.so.2 -llapack -lblas -lpthread -ldl -lm" \
    >make.log 2>&1; then
    tail -n 30 make.log
    return 1
  fi
  mv "$(find "$source" -maxdepth 1 -name 'ccx_*' -type f -executable ! -name '*.[cfoa]')" "$program"
}

if [[ ! -x $program ]]; then
  mkdir -p "${program%/*}"
  exec 9>"$program.lock"
  flock 9
fi
{
  # Also for a cached program, whose shared libraries a fresh machine lacks.
  "$(dirname "$0")/apt_install.sh" gcc gfortran make dpkg-dev \
    libspooles-dev libarpack2-dev liblapack-dev
  if [[ ! -x $program ]]; then
    echo "Building CalculiX into ${program%/*}; this takes a few minutes, once."
    work=$(mktemp -d "${program%/*}/build.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    fetch_source
    compile
  fi
} >&2
echo "$program"
