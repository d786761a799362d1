#include "dmn/equilibrium.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "line_search.h"

namespace dmnkit {
namespace {

constexpr int kMaxIterations = 60;
// On the Newton step in the energy norm. The returned stress includes that step.
constexpr double kTolerance = 1e-8;
constexpr Index kWorkspaceRows = 36 + 6 + 18 + 3 + (2 * (6 + 3)) + 6 + kEnergyCount;

}  // namespace

Equilibrium::Equilibrium(Phases phases, const std::vector<int>& leaf_phases, const Sweeps& sweeps,
                         std::unique_ptr<LinearSolver> solver)
    : phases_(std::move(phases)),
      shape_{static_cast<Index>(leaf_phases.size())},
      state_size_(3 * (shape_.leaves - 1)),
      sweeps_(&sweeps),
      solver_(std::move(solver)) {
  for (Index leaf = 0; leaf < shape_.leaves; ++leaf) {
    const int phase = leaf_phases[leaf];
    if (runs_.empty() || runs_.back().phase != phase) {
      runs_.push_back({phases_.at(phase).get(), phase, shape_.leaves + leaf, 0, state_size_});
    }
    ++runs_.back().count;
    state_size_ += runs_.back().material->info().state_size;
  }
}

Index Equilibrium::scratch_size() const {
  Index for_phases = 0;
  for (const auto& phase : phases_) for_phases = std::max(for_phases, phase->info().scratch_size);
  return 8 + (kWorkspaceRows * shape_.stride()) + solver_->scratch_size() + for_phases;
}

Workspace Equilibrium::workspace(double* scratch) const {
  void* aligned = scratch;
  std::size_t space = 128;
  auto* next = static_cast<double*>(std::align(64, 8, aligned, space));
  const auto take = [&](Index rows) {
    return std::exchange(next, next + (rows * shape_.stride()));
  };
  return {{take(36), take(6), take(18), take(3)},
          {take(6), take(3)},
          {take(6), take(3)},
          take(6),
          take(kEnergyCount),
          take(0)};
}

void Equilibrium::restore(const Geometry& tree, const Vector6& strain, const Input& state,
                          const Workspace& work) const {
  const Index nodes = shape_.leaves - 1;
  for (Index k = 0; k < 3; ++k) {
    double* row = work.motion.jump + (k * shape_.stride()) + 1;
    for (Index node = 0; node < nodes; ++node) row[node] = state(0, (k * nodes) + node);
  }
  write(at_node(shape_, work.motion.strain, 1), strain);
  sweeps_->spread(tree, work.motion);
}

Step Equilibrium::leaf_step(const LeafRun& run, const Problem& problem,
                            const Workspace& work) const {
  const auto leaves = [&](double* field) { return at_node(shape_, field, run.entry); };
  return {run.count,
          problem.time_step,
          leaves(work.strain_old),
          leaves(work.motion.strain),
          {},
          run.state(problem.state_old),
          leaves(work.linear.stress),
          leaves(work.linear.tangent),
          run.state(problem.state_new),
          leaves(work.energies),
          work.rest + solver_->scratch_size()};
}

Outcome Equilibrium::update_leaves(const Problem& problem, const Workspace& work,
                                   bool first) const {
  for (const LeafRun& run : runs_) {
    Step step = leaf_step(run, problem, work);
    if (!first && run.material->info().linear) step.tangent = {};
    const Outcome outcome = run.material->update(step);
    if (!outcome.ok()) return outcome;
  }
  return {};
}

// The last term is the floor that rounding sets once the stress has relaxed away.
double Equilibrium::energy_scale(const Problem& problem, const Workspace& work,
                                 const Condensed& root) const {
  double scale = 0.0;
  for (Index row = 0; row < kEnergyCount; ++row) {
    scale += std::abs(sweeps_->mean(problem.tree, work.energies + (row * shape_.stride())));
  }
  const double strain = sweeps_->mean_product(problem.tree, work.motion.strain, work.motion.strain);
  return scale + (1e-6 * std::abs(root.tangent.trace()) * strain) + 1e-200;
}

Outcome Equilibrium::take_step(Problem& problem, const Workspace& work, const Vector6& mean_change,
                               double decrement) const {
  write(at_node(shape_, work.change.strain, 1), mean_change);
  solver_->descend(problem.tree, work.linear, work.rest, work.change);
  const double external = problem.stress_target.dot(mean_change);
  double taken = 0.0;
  Outcome outcome;
  const bool found = search_line(-decrement, [&](double length) {
    sweeps_->advance(shape_, work.motion, work.change, length - taken);
    taken = length;
    outcome = update_leaves(problem, work, false);
    if (!outcome.ok()) return std::numeric_limits<double>::infinity();
    return sweeps_->mean_product(problem.tree, work.linear.stress, work.change.strain) - external;
  });
  problem.strain += taken * mean_change;
  return found || !outcome.ok() ? outcome : Outcome::cutback("the network's line search failed");
}

Outcome Equilibrium::solve(Problem& problem, const Workspace& work, Condensed& root) const {
  restore(problem.tree, problem.strain, problem.state_old, work);
  write(at_node(shape_, work.strain_old, 1), problem.strain_old);
  sweeps_->spread(problem.tree, {work.strain_old, work.motion.jump});

  Outcome outcome = update_leaves(problem, work, true);
  for (int iteration = 0; iteration < kMaxIterations && outcome.ok(); ++iteration) {
    root = solver_->condense(problem.tree, work.linear, work.rest);
    double decrement = std::abs(root.decrement);
    Vector6 mean_change = Vector6::Zero();
    if (problem.stress_projector != nullptr) {
      const Vector6 residual = root.stress - problem.stress_target;
      mean_change = solve_projected(root.tangent, *problem.stress_projector, residual);
      decrement += std::abs(residual.dot(mean_change));
    }
    if (!std::isfinite(decrement)) return Outcome::cutback("the network's system is singular");
    if (decrement <= kTolerance * kTolerance * energy_scale(problem, work, root)) {
      const Index nodes = shape_.leaves - 1;
      for (Index k = 0; k < 3; ++k) {
        const double* row = work.motion.jump + (k * shape_.stride()) + 1;
        for (Index node = 0; node < nodes; ++node)
          problem.state_new(0, (k * nodes) + node) = row[node];
      }
      return {};
    }
    outcome = take_step(problem, work, mean_change, decrement);
  }
  return outcome.ok() ? Outcome::cutback("the network did not converge") : outcome;
}

}  // namespace dmnkit
