#include "cells/moments.h"

#include <Eigen/Cholesky>
#include <algorithm>

namespace dmnkit::cells {
namespace {

constexpr int kHighestOrder = 6;
constexpr int kFourthOrderCount = 9;
constexpr double kFourthOrderDamping = 1e-4;
constexpr double kSixthOrderDamping = 1e-3;
constexpr double kLargestTurn = 0.1;

// Column k + 1 holds the k-th powers, and column 0 zeros, for the derivative of a constant.
using Powers = Eigen::Matrix<double, 3, kHighestOrder + 2>;

Powers powers_of(const Vector& direction) {
  Powers powers;
  powers.col(0).setZero();
  powers.col(1).setOnes();
  for (int column = 2; column < powers.cols(); ++column) {
    powers.col(column) = powers.col(column - 1).cwiseProduct(direction);
  }
  return powers;
}

}  // namespace

const Exponents& moment_exponents() {
  static const Exponents exponents = [] {
    Exponents list{};
    auto* next = list.begin();
    for (int order = 2; order <= kHighestOrder; order += 2) {
      for (int i = 0; i < 2; ++i) {
        for (int j = 0; i + j <= order; ++j) {
          *next++ = {i, j, order - i - j};
        }
      }
    }
    return list;
  }();
  return exponents;
}

Moments moments_of(const Vectors& directions) {
  Moments sums = Moments::Zero();
  for (const auto& direction : directions.colwise()) {
    const Powers powers = powers_of(direction);
    Index row = 0;
    for (const auto& [i, j, k] : moment_exponents()) {
      sums[row++] += powers(0, i + 1) * powers(1, j + 1) * powers(2, k + 1);
    }
  }
  return sums / static_cast<double>(directions.cols());
}

Vector turning_mobility(const Vectors& directions) {
  return (3.0 * directions.array().square().rowwise().mean()).sqrt().min(1.0);
}

Moments turn_toward(const Moments& target, const Vector& mobility, double softness,
                    Vectors& directions) {
  const Index count = directions.cols();
  const Vector scale = mobility.cwiseSqrt();
  Eigen::MatrixXd jacobian(3 * count, kMomentCount);
  for (Index fiber = 0; fiber < count; ++fiber) {
    const Vector direction = directions.col(fiber);
    const Powers powers = powers_of(direction);
    Index moment = 0;
    for (const auto& [i, j, k] : moment_exponents()) {
      const Vector gradient(i * powers(0, i) * powers(1, j + 1) * powers(2, k + 1),
                            j * powers(0, i + 1) * powers(1, j) * powers(2, k + 1),
                            k * powers(0, i + 1) * powers(1, j + 1) * powers(2, k));
      jacobian.block<3, 1>(3 * fiber, moment++) =
          scale.cwiseProduct(gradient - direction.dot(gradient) * direction);
    }
  }
  Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(kMomentCount, kMomentCount);
  normal.selfadjointView<Eigen::Lower>().rankUpdate(jacobian.transpose(),
                                                    1.0 / static_cast<double>(count));
  Moments damping = Moments::Constant(softness * kSixthOrderDamping);
  damping.segment<kFourthOrderCount>(kSecondOrderCount).setConstant(softness * kFourthOrderDamping);
  damping.head<kSecondOrderCount>() = 1e-6 * normal.diagonal().head<kSecondOrderCount>();
  normal.diagonal().array() += damping.array() + 1e-30;

  const Moments misfit = moments_of(directions) - target;
  const Eigen::VectorXd step = jacobian * normal.llt().solve(Eigen::VectorXd(misfit));
  const Vectors turns = scale.asDiagonal() * step.reshaped(3, count);
  directions -= kLargestTurn / std::max(kLargestTurn, turns.colwise().norm().maxCoeff()) * turns;
  directions.colwise().normalize();
  return misfit;
}

Vectors match_moments(Vectors directions, const Moments& target) {
  const Vector mobility = turning_mobility(directions);
  // Too few directions cannot meet all orders: the last steps give up the higher ones.
  for (const double softness : {1.0, 1e2, 1e12}) {
    for (int step = 0; step < 30; ++step) {
      turn_toward(target, mobility, softness, directions);
    }
  }
  return directions;
}

}  // namespace dmnkit::cells
