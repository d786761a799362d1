// Distances between the axes of fibers and their periodic images.
#pragma once

#include <vector>

#include "cells/fibers.h"

namespace dmnkit::cells {

// A fiber and one periodic image of another, or of itself.
struct Pair {
  Index first;
  Index second;
  Vector shift;  // added to the second fiber's center
};

struct Approach {
  Vector separation;   // from the second axis to the first, where they are closest
  double along_first;  // those two points, measured from the centers
  double along_second;
};

Approach closest_approach(const Fibers& fibers, const Pair& pair);

// Appends the pairs of `fiber` with itself and with earlier fibers whose axes come within `reach`.
void find_pairs(const Fibers& fibers, Index fiber, double reach, std::vector<Pair>& pairs);

// The pairs that may be within `reach`, searched again only after the fibers have moved far enough.
class NeighborList {
 public:
  explicit NeighborList(double reach) : reach_(reach) {}
  const std::vector<Pair>& pairs(const Fibers& fibers);

 private:
  double reach_;
  Fibers searched_;
  std::vector<Pair> pairs_;
};

}  // namespace dmnkit::cells
