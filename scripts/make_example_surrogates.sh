#!/usr/bin/env bash
# Trains the two example surrogates again. Their data and reports go to the folder given.
set -euo pipefail

work="$(realpath -m "${1:?usage: $0 FOLDER}")"
cd "$(dirname "$0")/.."

# The tests compare the examples with this DMN, so it stays fixed when the shipped one is retrained.
dmnkit surrogate data abaqus_examples/inputs/j2_glass.toml --network tests/data/surrogate_teacher.dmn \
  --volume-fractions 0.09,0.16 -o "$work/paths.h5"
for network in transformer gru; do
  dmnkit surrogate train "$work/paths.h5" --network $network -o "$work/j2_glass_$network.onnx"
  cp "$work/j2_glass_$network.onnx" abaqus_examples/models/
done
