// Straight fibers of one size in a periodic box. Lengths are in fiber diameters.
#pragma once

#include <Eigen/Core>

namespace dmnkit::cells {

using Eigen::Index;
using Vector = Eigen::Vector3d;
using Vectors = Eigen::Matrix3Xd;  // one column a fiber

struct Fibers {
  Vectors centers;     // not wrapped into the box
  Vectors directions;  // unit vectors
  Vector box;
  double length = 0.0;

  [[nodiscard]] Index count() const { return centers.cols(); }
};

}  // namespace dmnkit::cells
