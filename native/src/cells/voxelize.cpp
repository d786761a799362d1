#include "cells/voxelize.h"

#include <algorithm>
#include <cmath>

namespace dmnkit::cells {
namespace {

constexpr int kSamples = 5;  // along each edge of a voxel
constexpr double kHalfDiagonal = 0.8661;

struct Cylinder {  // in voxels
  Vector center;
  Vector axis;
  double radius;
  double half_length;
};

struct Coverage {
  double fraction = 0.0;
  Vector normal = Vector::Zero();
};

// The share of a sample's cube that is inside a surface `depth` voxels beyond its center. The ramp
// has the width, and so the variance, of the cube seen from any side.
double ramp(double depth) { return std::clamp(0.5 + (kSamples * depth), 0.0, 1.0); }

bool on_ramp(double share) { return share > 0.0 && share < 1.0; }

// Of the voxel whose center is `offset` from the cylinder's.
Coverage coverage(const Cylinder& cylinder, const Vector& offset) {
  const double center_along = offset.dot(cylinder.axis);
  const double outside = std::max((offset - center_along * cylinder.axis).norm() - cylinder.radius,
                                  std::abs(center_along) - cylinder.half_length);
  if (std::abs(outside) > kHalfDiagonal) {
    return {outside < 0.0 ? 1.0 : 0.0, Vector::Zero()};
  }
  // A ramp around a circle adds area; this radius takes it back.
  const double radius =
      std::sqrt((cylinder.radius * cylinder.radius) - (1.0 / (12.0 * kSamples * kSamples)));
  const Vector first = offset.array() - (0.5 - (0.5 / kSamples));
  Coverage sum;
  for (int x = 0; x < kSamples; ++x) {
    for (int y = 0; y < kSamples; ++y) {
      for (int z = 0; z < kSamples; ++z) {
        const Vector point = first + Vector(x, y, z) * (1.0 / kSamples);
        const double along = point.dot(cylinder.axis);
        const Vector radial = point - along * cylinder.axis;
        const double from_axis = radial.norm();
        const double within_side = ramp(radius - from_axis);
        const double within_ends = ramp(cylinder.half_length - std::abs(along));
        sum.fraction += within_side * within_ends;
        if (on_ramp(within_side)) {
          sum.normal += within_ends / from_axis * radial;
        }
        if (on_ramp(within_ends)) {
          sum.normal += std::copysign(within_side, along) * cylinder.axis;
        }
      }
    }
  }
  return {sum.fraction / (kSamples * kSamples * kSamples), sum.normal / (kSamples * kSamples)};
}

void deposit(const Coverage& covered, const Eigen::Array3i& voxel, const Eigen::Array3i& shape,
             Voxels& voxels) {
  Index index = 0;
  for (int axis = 0; axis < 3; ++axis) {
    index = (index * shape[axis]) + (((voxel[axis] % shape[axis]) + shape[axis]) % shape[axis]);
  }
  voxels.fractions[index] += static_cast<float>(covered.fraction);
  // Two fibers in one voxel face each other: their normals add up, they do not cancel.
  const Eigen::Vector3f normal = covered.normal.cast<float>();
  voxels.normals.col(index) += std::copysign(1.0F, voxels.normals.col(index).dot(normal)) * normal;
}

// Visits the slices across the grid axis nearest to the cylinder's, and in each the voxels near it.
void draw(const Cylinder& cylinder, const Eigen::Array3i& shape, Voxels& voxels) {
  Index main = 0;
  const double slope = cylinder.axis.cwiseAbs().maxCoeff(&main);
  const double radius = cylinder.radius + kHalfDiagonal;
  Vector extent = Vector::Constant(radius / slope);
  extent[main] = 0.0;
  const double span = ((cylinder.half_length + kHalfDiagonal) * slope) + radius;
  const auto first = static_cast<int>(std::floor(cylinder.center[main] - span));
  const auto last = static_cast<int>(std::floor(cylinder.center[main] + span));
  for (int slice = first; slice <= last; ++slice) {
    const Vector middle = cylinder.center + (slice + 0.5 - cylinder.center[main]) /
                                                cylinder.axis[main] * cylinder.axis;
    const Eigen::Array3i low = (middle - extent).array().floor().cast<int>();
    const Eigen::Array3i high = (middle + extent).array().floor().cast<int>();
    for (int x = low.x(); x <= high.x(); ++x) {
      for (int y = low.y(); y <= high.y(); ++y) {
        for (int z = low.z(); z <= high.z(); ++z) {
          const Coverage covered =
              coverage(cylinder, Vector(x + 0.5, y + 0.5, z + 0.5) - cylinder.center);
          if (covered.fraction > 0.0) {
            deposit(covered, {x, y, z}, shape, voxels);
          }
        }
      }
    }
  }
}

}  // namespace

Voxels voxelize(const Fibers& fibers, const Eigen::Array3i& shape) {
  const Index count = shape.cast<Index>().prod();
  Voxels voxels{Eigen::VectorXf::Zero(count), Eigen::Matrix3Xf::Zero(3, count)};
  const double diameter = shape.x() / fibers.box.x();
  for (Index fiber = 0; fiber < fibers.count(); ++fiber) {
    draw({diameter * fibers.centers.col(fiber), fibers.directions.col(fiber), 0.5 * diameter,
          0.5 * diameter * fibers.length},
         shape, voxels);
  }
  return voxels;
}

}  // namespace dmnkit::cells
