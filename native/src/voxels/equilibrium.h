// The linear equilibrium problem on the grid, solved by preconditioned conjugate gradients.
#pragma once

#include "voxels/green.h"
#include "voxels/tangent_field.h"

namespace dmnkit::DMNKIT_ISA {

inline Vector6 multiply(const Matrix6& matrix, const Vector6& vector) {
  Vector6 result{};
  for (Index i = 0; i < 6; ++i) {
    for (Index j = 0; j < 6; ++j) result[i] += matrix[(6 * i) + j] * vector[j];
  }
  return result;
}

inline double dot(const Vector6& a, const Vector6& b) {
  double result = 0.0;
  for (Index i = 0; i < 6; ++i) result += a[i] * b[i];
  return result;
}

// Energies here are quadratic forms x . A x, summed over the voxels. The solve stops when the
// energy of its error is estimated to be below `absolute + relative * gain`.
struct Goal {
  double absolute = 0.0;
  double relative = 0.0;
  Index iteration_limit = 0;
};

struct Progress {
  enum class End : std::uint8_t { converged, exhausted, indefinite };
  End end = End::converged;
  Index iterations = 0;
  double gain = 0.0;       // the energy of the solution found
  double remaining = 0.0;  // the estimated energy of its error
};

class Equilibrium {
 public:
  // `free_strain` projects onto the components of the mean strain that are unknowns.
  // `apply` needs `constant` tangents.
  Equilibrium(const Grid& grid, const Matrix6& free_strain, bool constant);

  [[nodiscard]] TangentField& tangents() { return tangents_; }

  // force = A displacement. Returns displacement . force.
  double apply(const Field& displacement, Field& force);

  // Solves A solution = -residual from zero. Of the residual, only the mean is brought up to date;
  // the rest serves as work space.
  Progress solve(const Medium& medium, const Goal& goal, Field& residual, Field& solution);

  [[nodiscard]] double transform_seconds() const { return green_.transform_seconds(); }

 private:
  template <typename Tangent>
  double respond(const Tangent* table, const Field& displacement, Index x, Field& force);
  double turn(Field& solution, double step, double memory, Field& work);

  Grid grid_;
  Matrix6 free_strain_;
  TangentField tangents_;
  Buffer<Vec> stresses_;  // of one row
  GreenOperator green_;
  Field direction_;
  Buffer<double> gains_;
};

}  // namespace dmnkit::DMNKIT_ISA
