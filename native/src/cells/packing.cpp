#include "cells/packing.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "cells/contacts.h"

namespace dmnkit::cells {
namespace {

constexpr int kPlacementTrials = 20;
// Fibers repel each other a little beyond the required distance, so they pass it in finite time.
constexpr double kMargin = 0.02;
constexpr double kStepLength = 0.05;
constexpr double kMomentum = 0.97;
// The first temperature, relative to twice the energy that two fibers need to cross.
constexpr double kHeat = 0.06;
// Cold fibers are jammed when their energy keeps this share over so many steps.
constexpr double kJammedShare = 0.9;
constexpr int kJammedSteps = 300;
constexpr int kStepsPerCorrection = 4;
constexpr double kMomentSoftness = 10.0;
constexpr double kSecondOrderTolerance = 1e-5;
constexpr double kHigherOrderTolerance = 1e-3;

// Uniform in the centered unit cube. The standard fixes the engine's output, but not that of its
// distributions.
Vector random_vector(std::mt19937_64& engine) {
  Vector values;
  for (double& value : values) {
    value = (static_cast<double>(engine() >> 11U) * 0x1p-53) - 0.5;
  }
  return values;
}

struct Repulsion {
  Vectors forces;
  Vectors torques;  // as the forces on the directions
  double deepest_overlap = 0.0;
  double energy = 0.0;
};

// The negative gradient of half the sum of the squared overlaps.
Repulsion repulsion_of(const Fibers& fibers, const std::vector<Pair>& pairs, double reach,
                       std::mt19937_64& engine) {
  Repulsion repulsion{Vectors::Zero(3, fibers.count()), Vectors::Zero(3, fibers.count())};
  for (const Pair& pair : pairs) {
    const Approach approach = closest_approach(fibers, pair);
    if (approach.separation.squaredNorm() >= reach * reach) {
      continue;
    }
    const double apart = approach.separation.norm();
    repulsion.deepest_overlap = std::max(repulsion.deepest_overlap, reach - apart);
    repulsion.energy += 0.5 * (reach - apart) * (reach - apart);
    const Vector push = apart > 1e-9 ? Vector((reach - apart) / apart * approach.separation)
                                     : random_vector(engine);
    repulsion.forces.col(pair.first) += push;
    repulsion.forces.col(pair.second) -= push;
    repulsion.torques.col(pair.first) += approach.along_first * push;
    repulsion.torques.col(pair.second) -= approach.along_second * push;
  }
  repulsion.torques -=
      fibers.directions *
      fibers.directions.cwiseProduct(repulsion.torques).colwise().sum().asDiagonal();
  return repulsion;
}

bool meets(const Vectors& directions, const Moments& target) {
  const Moments misfit = (moments_of(directions) - target).cwiseAbs();
  return misfit.head<kSecondOrderCount>().maxCoeff() < kSecondOrderTolerance &&
         misfit.maxCoeff() < kHigherOrderTolerance;
}

}  // namespace

void place(Fibers& fibers, Index first, double distance, std::uint64_t seed) {
  std::mt19937_64 engine(seed);
  std::vector<Pair> pairs;
  for (Index fiber = first; fiber < fibers.count(); ++fiber) {
    double least_energy = std::numeric_limits<double>::infinity();
    Vector best = Vector::Zero();
    for (int trial = 0; trial < kPlacementTrials && least_energy > 0.0; ++trial) {
      fibers.centers.col(fiber) = random_vector(engine).cwiseProduct(fibers.box);
      pairs.clear();
      find_pairs(fibers, fiber, distance, pairs);
      double energy = 0.0;
      for (const Pair& pair : pairs) {
        const double overlap = distance - closest_approach(fibers, pair).separation.norm();
        energy += overlap * overlap;
      }
      if (energy < least_energy) {
        least_energy = energy;
        best = fibers.centers.col(fiber);
      }
    }
    fibers.centers.col(fiber) = best;
  }
}

// Gradient descent with momentum. Heat makes it Langevin dynamics, which lets fibers cross each
// other and so leave a jam.
bool migrate(Fibers& fibers, const Moments& target, const Migration& migration) {
  std::mt19937_64 engine(migration.seed);
  const double reach = migration.distance + kMargin;
  NeighborList neighbors(reach);
  const Vector mobility = turning_mobility(fibers.directions);
  const double inertia = migration.inertia * ((fibers.length * fibers.length / 12.0) + 1.0);
  const double first_kick =
      reach * std::sqrt(12.0 * kHeat * kStepLength * (1.0 - (kMomentum * kMomentum)));
  Vectors velocities = Vectors::Zero(3, fibers.count());
  Vectors spins = velocities;
  double earlier_energy = std::numeric_limits<double>::infinity();

  for (int step = -migration.hot_steps; step < migration.steps; ++step) {
    const Repulsion repulsion = repulsion_of(fibers, neighbors.pairs(fibers), reach, engine);
    const bool apart = repulsion.deepest_overlap < kMargin;
    if (apart && meets(fibers.directions, target)) {
      return true;
    }
    if (step >= 0 && step % kJammedSteps == 0) {
      if (!apart && repulsion.energy > kJammedShare * earlier_energy) {
        return false;
      }
      earlier_energy = repulsion.energy;
    }
    velocities = kMomentum * velocities + kStepLength * repulsion.forces;
    if (step < 0) {
      const double kick = first_kick * std::sqrt(-static_cast<double>(step) / migration.hot_steps);
      for (auto velocity : velocities.colwise()) {
        velocity += kick * random_vector(engine);
      }
    }
    fibers.centers += velocities;

    Vectors turned = fibers.directions + kMomentum * spins +
                     kStepLength / inertia * mobility.asDiagonal() * repulsion.torques;
    turned.colwise().normalize();
    spins = turned - fibers.directions;
    fibers.directions = turned;
    if (apart || step % kStepsPerCorrection == 0) {
      turn_toward(target, mobility, kMomentSoftness, fibers.directions);
      spins += (fibers.directions - turned) / kStepsPerCorrection;
    }
  }
  return false;
}

}  // namespace dmnkit::cells
