// Sequential addition and migration.
#pragma once

#include <cstdint>

#include "cells/fibers.h"
#include "cells/moments.h"

namespace dmnkit::cells {

struct Migration {
  double distance;  // the least between two axes
  int steps;        // at most, after the hot ones
  double inertia;   // against turning, relative to a rigid rod's: above 1, fibers rather translate
  int hot_steps;    // of annealing
  std::uint64_t seed;
};

// Gives each fiber from `first` on the least crowded of some random centers.
void place(Fibers& fibers, Index first, double distance, std::uint64_t seed);

// Pushes overlapping fibers apart, turning them only in ways that keep the orientation tensors on
// `target`. True once no overlap is left; false when the steps run out or the fibers jam.
bool migrate(Fibers& fibers, const Moments& target, const Migration& migration);

}  // namespace dmnkit::cells
