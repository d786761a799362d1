#!/usr/bin/env bash
# Trains the network that ships in the package. Its full-field results are in glass_fiber.sqlite,
# so nothing is solved again; without that file, the solves take about an hour on one core.
set -euo pipefail
cd "$(dirname "$0")/.."

# The worst test error over these wide ranges is above the usual limit; see docs/accuracy.md.
dmnkit train abaqus_examples/inputs/pbt_gf30.toml --orientations all \
    --volume-fractions 0.08,0.3 --aspect-ratios 15,35 --contrasts 10,100 \
    --cells 240 --attempts 1 --error-limit 0.2 \
    --data networks/glass_fiber.sqlite -o build/glass_fiber.dmn
cp build/glass_fiber.dmn python/dmnkit/dmn/glass_fiber.dmn
