// Keeps a set of directions on given orientation tensors of order two, four and six.
#pragma once

#include <Eigen/Core>
#include <array>

#include "cells/fibers.h"

namespace dmnkit::cells {

constexpr int kMomentCount = 27;
constexpr int kSecondOrderCount = 5;
using Moments = Eigen::Matrix<double, kMomentCount, 1>;
using Exponents = std::array<std::array<int, 3>, kMomentCount>;

// The monomials x^i y^j z^k of degree 2, 4 and 6 with i < 2. On the unit sphere, their means are
// the independent components of the three tensors.
const Exponents& moment_exponents();

Moments moments_of(const Vectors& directions);

// How freely directions turn toward each axis: not at all toward one that no fiber has a part in,
// so that planar and aligned sets stay exactly so.
Vector turning_mobility(const Vectors& directions);

// One damped Gauss-Newton step of the least rotations toward `target`; the higher orders are the
// more damped, and all the more by `softness`. Returns the misfit before the step.
Moments turn_toward(const Moments& target, const Vector& mobility, double softness,
                    Vectors& directions);

// The nearby directions that meet the second order, and the others as far as their count allows.
Vectors match_moments(Vectors directions, const Moments& target);

}  // namespace dmnkit::cells
