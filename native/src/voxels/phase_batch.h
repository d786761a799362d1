// One phase's law on a batch of points, in tables that fit the first-level cache.
#pragma once

#include "voxels/green.h"

namespace dmnkit::DMNKIT_ISA {

inline constexpr Index kBatch = 72;  // no power of two, so that rows spread over the cache's sets

class PhaseBatch {
 public:
  PhaseBatch(const voxels::Cell& cell, Index phase)
      : law_(cell.phases[phase].law),
        rotated_(cell.rotated),
        rotation_(cell.rotation),
        scratch_(linear() ? 0 : law_->info().scratch_size) {
    for (Index i = 0; i < 36; ++i) {
      for (double& entry : tangent[i]) entry = cell.phases[phase].stiffness[i];
    }
  }

  [[nodiscard]] bool linear() const { return law_ == nullptr; }
  [[nodiscard]] Index state_size() const { return linear() ? 0 : law_->info().state_size; }

  // From the strains to the stress and the tangent. `count` is a multiple of kLanes, and the
  // states are indexed [variable][point].
  Outcome respond(Index count, double time_step, const double* state_old, double* state_new) {
    if (linear()) {
      for (Index point = 0; point < count; point += kLanes) {
        for (Index i = 0; i < 6; ++i) {
          Pack value{};
          for (Index j = 0; j < 6; ++j) {
            value += load(tangent[(6 * i) + j]) * load(strain_new[j] + point);
          }
          store(stress[i] + point, value);
        }
      }
      return {};
    }
    if (rotated_) {
      rotate<false>(strain_old, 1, count);
      rotate<false>(strain_new, 1, count);
    }
    Step step;
    step.count = count;
    step.time_step = time_step;
    step.strain_old = {strain_old[0], 1, kBatch};
    step.strain_new = {strain_new[0], 1, kBatch};
    step.state_old = {state_old, 1, count};
    step.stress = {stress[0], 1, kBatch};
    step.tangent = {tangent[0], 1, kBatch};
    step.state_new = {state_new, 1, count};
    step.scratch = scratch_.data();
    const Outcome outcome = law_->update(step);
    if (rotated_) {
      rotate<true>(stress, 1, count);
      for (Index i = 0; i < 6; ++i) rotate<true>(tangent + (6 * i), 1, count);
      for (Index j = 0; j < 6; ++j) rotate<true>(tangent + j, 6, count);
    }
    return outcome;
  }

  // The isotropic part of the first point's tangent.
  [[nodiscard]] Medium sample_moduli() const {
    double spherical = 0.0;
    double trace = 0.0;
    for (Index i = 0; i < 3; ++i) {
      for (Index j = 0; j < 3; ++j) spherical += tangent[(6 * i) + j][0] / 3;
    }
    for (Index i = 0; i < 6; ++i) trace += tangent[7 * i][0];
    return {spherical / 3, (trace - spherical) / 10};
  }

  alignas(64) double strain_old[6][kBatch] = {};
  alignas(64) double strain_new[6][kBatch] = {};
  alignas(64) double stress[6][kBatch] = {};
  alignas(64) double tangent[36][kBatch] = {};

 private:
  // Turns the six rows that lie `stride` apart into the law's axes, or back.
  template <bool kBack>
  void rotate(double (*rows)[kBatch], Index stride, Index count) const {
    for (Index point = 0; point < count; point += kLanes) {
      Pack values[6];
      for (Index j = 0; j < 6; ++j) values[j] = load(rows[j * stride] + point);
      for (Index i = 0; i < 6; ++i) {
        Pack value{};
        for (Index j = 0; j < 6; ++j) {
          value += rotation_[kBack ? (6 * j) + i : (6 * i) + j] * values[j];
        }
        store(rows[i * stride] + point, value);
      }
    }
  }

  const Material* law_;
  bool rotated_;
  Matrix6 rotation_;
  Buffer<double> scratch_;
};

}  // namespace dmnkit::DMNKIT_ISA
