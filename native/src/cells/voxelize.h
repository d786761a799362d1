// Composite voxels of a packing.
#pragma once

#include <Eigen/Core>

#include "cells/fibers.h"

namespace dmnkit::cells {

// Both hold the voxels in the order [x][y][z].
struct Voxels {
  Eigen::VectorXf fractions;
  Eigen::Matrix3Xf normals;  // the mean normal of the interface in the voxel, times its area
};

// `shape` is proportional to the box, so that voxels are cubes.
Voxels voxelize(const Fibers& fibers, const Eigen::Array3i& shape);

}  // namespace dmnkit::cells
