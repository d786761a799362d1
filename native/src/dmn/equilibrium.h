// Newton's method for the jumps of a network, over one time step.
#pragma once

#include <memory>
#include <vector>

#include "dmn/linear_solver.h"

namespace dmnkit {

using Phases = std::vector<std::shared_ptr<const Material>>;

// Neighboring leaves of one phase, which its law takes as one batch.
struct LeafRun {
  const Material* material;
  int phase;
  Index entry;  // of the first leaf
  Index count;
  Index state_offset;

  // This run's part of a network's state, with its leaves as the points.
  template <typename T>
  [[nodiscard]] Table<T> state(const Table<T>& network) const {
    if (material->info().state_size == 0) return {};
    return {&network(0, state_offset), network.component_stride, count * network.component_stride};
  }
};

// The fields of one solve, carved out of the caller's scratch.
struct Workspace {
  Linearization linear;
  Motion motion;
  Motion change;
  double* strain_old;  // 6 rows
  double* energies;    // kEnergyCount rows
  double* rest;        // for the linear solver, then for the phases
};

// A step of one network. Its state is the jumps, then the states of the runs.
struct Problem {
  Geometry tree;
  double time_step = 0.0;
  Vector6 strain_old = Vector6::Zero();
  Vector6 strain = Vector6::Zero();  // under mixed control, a guess that the solve completes
  Input state_old;
  Output state_new;
  // Mixed control: projects onto the components whose stress is prescribed.
  const Matrix6* stress_projector = nullptr;
  Vector6 stress_target = Vector6::Zero();
};

class Equilibrium {
 public:
  Equilibrium(Phases phases, const std::vector<int>& leaf_phases, const Sweeps& sweeps,
              std::unique_ptr<LinearSolver> solver);

  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] Index state_size() const { return state_size_; }
  [[nodiscard]] Index scratch_size() const;
  [[nodiscard]] const std::vector<LeafRun>& runs() const { return runs_; }
  [[nodiscard]] const Sweeps& sweeps() const { return *sweeps_; }
  [[nodiscard]] const LinearSolver& solver() const { return *solver_; }
  [[nodiscard]] Workspace workspace(double* scratch) const;

  // Warm-started from the old jumps. Leaves the leaves' fields in the workspace.
  [[nodiscard]] Outcome solve(Problem& problem, const Workspace& work, Condensed& root) const;

  // Sets the workspace's motion from a mean strain and the jumps in a state.
  void restore(const Geometry& tree, const Vector6& strain, const Input& state,
               const Workspace& work) const;
  // The step of a run, at the workspace's strains.
  [[nodiscard]] Step leaf_step(const LeafRun& run, const Problem& problem,
                               const Workspace& work) const;
  // Runs the laws. The tangents of linear phases are written only on the `first` call.
  [[nodiscard]] Outcome update_leaves(const Problem& problem, const Workspace& work,
                                      bool first) const;

 private:
  [[nodiscard]] double energy_scale(const Problem& problem, const Workspace& work,
                                    const Condensed& root) const;
  [[nodiscard]] Outcome take_step(Problem& problem, const Workspace& work,
                                  const Vector6& mean_change, double decrement) const;

  Phases phases_;
  std::vector<LeafRun> runs_;
  Shape shape_;
  Index state_size_;
  const Sweeps* sweeps_;
  std::unique_ptr<LinearSolver> solver_;
};

}  // namespace dmnkit
