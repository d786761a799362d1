#!/usr/bin/env bash
# Installs the programs that `make verify` compares with.
set -euo pipefail

for name in mfront fans code_aster; do
  "$(dirname "$0")/install_conda_reference.sh" "$name"
done
