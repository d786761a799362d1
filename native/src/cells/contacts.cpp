#include "cells/contacts.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

namespace dmnkit::cells {
namespace {

constexpr double kSkin = 1.2;
constexpr double kParallel = 1e-12;  // squared sine

// std::floor is a library call on baseline x86-64, and this is the search's inner loop.
int floor_to_int(double value) {
  const int truncated = static_cast<int>(value);
  return truncated - static_cast<int>(value < truncated);
}

}  // namespace

Approach closest_approach(const Fibers& fibers, const Pair& pair) {
  const Vector first = fibers.directions.col(pair.first);
  const Vector second = fibers.directions.col(pair.second);
  const Vector offset =
      fibers.centers.col(pair.first) - fibers.centers.col(pair.second) - pair.shift;
  const double half = 0.5 * fibers.length;
  const double cosine = first.dot(second);
  const double on_first = first.dot(offset);
  const double on_second = second.dot(offset);
  const double sine_squared = 1.0 - (cosine * cosine);
  // Parallel fibers touch in the middle of their common stretch.
  const double guess =
      sine_squared > kParallel ? ((cosine * on_second) - on_first) / sine_squared : -0.5 * on_first;
  const double along_second =
      std::clamp((cosine * std::clamp(guess, -half, half)) + on_second, -half, half);
  const double along_first = std::clamp((cosine * along_second) - on_first, -half, half);
  return {offset + along_first * first - along_second * second, along_first, along_second};
}

void find_pairs(const Fibers& fibers, Index fiber, double reach, std::vector<Pair>& pairs) {
  const Vector direction = fibers.directions.col(fiber);
  const Eigen::Array3d inverse_box = fibers.box.array().inverse();
  for (Index other = 0; other <= fiber; ++other) {
    const Vector other_direction = fibers.directions.col(other);
    const Vector offset = fibers.centers.col(fiber) - fibers.centers.col(other);
    // Only the images whose bounding boxes come within reach.
    const Eigen::Array3d extent =
        0.5 * fibers.length * (direction.array().abs() + other_direction.array().abs()) + reach;
    const Eigen::Array3i low = -((extent - offset.array()) * inverse_box).unaryExpr(&floor_to_int);
    const Eigen::Array3i high = ((extent + offset.array()) * inverse_box).unaryExpr(&floor_to_int);
    if ((low > high).any()) {
      continue;
    }
    const Vector normal = direction.cross(other_direction);
    const double line_reach = (reach * normal.norm()) + kParallel;
    for (int x = low.x(); x <= high.x(); ++x) {
      for (int y = low.y(); y <= high.y(); ++y) {
        for (int z = low.z(); z <= high.z(); ++z) {
          const Pair pair{fiber, other, fibers.box.cwiseProduct(Vector(x, y, z))};
          const bool itself = other == fiber && x == 0 && y == 0 && z == 0;
          if (!itself && std::abs(normal.dot(offset - pair.shift)) <= line_reach &&
              closest_approach(fibers, pair).separation.squaredNorm() < reach * reach) {
            pairs.push_back(pair);
          }
        }
      }
    }
  }
}

const std::vector<Pair>& NeighborList::pairs(const Fibers& fibers) {
  if (searched_.count() == fibers.count()) {
    const Vectors moved = fibers.centers - searched_.centers;
    const Vectors turned = 0.5 * fibers.length * (fibers.directions - searched_.directions);
    const double farthest_end = std::max((moved + turned).colwise().squaredNorm().maxCoeff(),
                                         (moved - turned).colwise().squaredNorm().maxCoeff());
    if (2.0 * std::sqrt(farthest_end) < kSkin) {
      return pairs_;
    }
  }
  searched_ = fibers;
  pairs_.clear();
  for (Index fiber = 0; fiber < fibers.count(); ++fiber) {
    find_pairs(fibers, fiber, reach_ + kSkin, pairs_);
  }
  return pairs_;
}

}  // namespace dmnkit::cells
