#include "voxels/equilibrium.h"

#include <cmath>
#include <limits>
#include <tuple>

#include "voxels/stopping.h"

namespace dmnkit::DMNKIT_ISA {
namespace {

constexpr bool kRounds = std::is_same_v<Real, float>;
constexpr double kUnknown = std::numeric_limits<double>::infinity();
constexpr double kRoundoff = std::numeric_limits<Real>::epsilon();

// The medium's response to a mean stress when only the `free` components may strain. Its stiffness
// is 2 shear I + lame m m^T, with m the unit tensor, so Sherman and Morrison's formula applies.
Vector6 mean_response(const Medium& medium, const Matrix6& free, const Vector6& stress) {
  const Vector6 unit = multiply(free, {1.0, 1.0, 1.0, 0.0, 0.0, 0.0});
  const double lame = medium.bulk - (medium.shear * 2 / 3);
  const double spherical =
      lame * dot(unit, stress) / ((2 * medium.shear) + (lame * dot(unit, unit)));
  Vector6 strain = multiply(free, stress);
  for (Index i = 0; i < 6; ++i)
    strain[i] = (strain[i] - (spherical * unit[i])) / (2 * medium.shear);
  // Again, or what rounding left in the other components would do work against their reactions.
  return multiply(free, strain);
}

}  // namespace

Equilibrium::Equilibrium(const Grid& grid, const Matrix6& free_strain, bool exact)
    : grid_(grid),
      free_strain_(free_strain),
      keeps_exact_(exact || !kRounds),
      exact_((keeps_exact_ ? grid.nx : 1) * grid.plane()),
      rounded_(kRounds ? grid.nx * grid.plane() : 0),
      assembler_(grid),
      green_(grid),
      direction_(grid),
      image_(grid) {}

void Equilibrium::take_tangents(Index x) {
  for (Index i = 0; kRounds && i < grid_.plane(); ++i) {
    rounded_[(x * grid_.plane()) + i].assign(
        reinterpret_cast<const RoundedTangent::Floats*>(tangents(x)[i].entries));
  }
}

double Equilibrium::apply(const Field& displacement, Field& force) {
  return apply(exact_, displacement, force);
}

template <typename Tangent>
double Equilibrium::apply(const Buffer<Tangent>& tangents, const Field& displacement,
                          Field& force) {
  const Index row = grid_.row;
  double energy = 0.0;
  assembler_.assemble(force, [&](Index x, Vec* stresses) {
    const Tangent* tangent = tangents.data() + (x * grid_.plane());
    Vec partial{};
    for_each_strain(grid_, displacement, x, [&](Index y, Index p, const Vec* strain) {
      Vec stress[6];
      tangent->multiply(strain, stress);
      Vec work{};
      for (Index i = 0; i < 6; ++i) {
        stresses[(((6 * y) + i) * row) + p] = stress[i];
        work += stress[i] * strain[i];
      }
      partial += work;
      ++tangent;
    });
    energy += total(partial);
  });
  return energy;
}

Progress Equilibrium::solve(const Medium& medium, const Goal& goal, Field& residual,
                            Field& solution) {
  solution.clear();
  direction_.clear();
  image_.clear();
  gains_.clear();
  Progress progress;
  double step = 0.0;  // along the last direction; the next iteration's passes take it
  double norm = kUnknown;
  double first_norm = 0.0;
  while (true) {
    const double last_norm = norm;
    norm = green_.absorb(medium, residual, step, image_);
    for (Index i = 0; i < 6; ++i) residual.mean[i] += step * image_.mean[i];
    const Vector6 response = mean_response(medium, free_strain_, residual.mean);
    norm += dot(response, multiply(free_strain_, residual.mean)) / grid_.voxels();
    if (progress.iterations == 0) first_norm = norm;
    if (norm <= kRoundoff * kRoundoff * first_norm && norm < kUnknown) {
      solution.assign(solution, step, direction_);
      progress.remaining = 0.0;
      return progress;
    }

    const double memory = norm / last_norm;
    green_.emit(solution, step, direction_, memory);
    for (Index i = 0; i < 6; ++i) {
      solution.mean[i] += step * direction_.mean[i];
      direction_.mean[i] = (memory * direction_.mean[i]) - (response[i] / grid_.voxels());
    }
    step = norm / apply(std::get<kRounds ? 1 : 0>(std::tie(exact_, rounded_)), direction_, image_);
    if (step <= 0.0 || !std::isfinite(step)) {
      progress.end = Progress::End::indefinite;
      return progress;
    }

    ++progress.iterations;
    gains_.push_back(step * norm);
    progress.gain += step * norm;
    progress.remaining = voxels::remaining_energy(gains_.data(), progress.iterations);
    if (progress.remaining <= goal.absolute + (goal.relative * progress.gain)) break;
    if (progress.iterations >= goal.iteration_limit) {
      progress.end = Progress::End::exhausted;
      break;
    }
  }
  solution.assign(solution, step, direction_);
  residual.assign(residual, step, image_);
  return progress;
}

}  // namespace dmnkit::DMNKIT_ISA
