#include "dmn/linear_solver.h"

namespace dmnkit {
namespace {

class TreeSolver final : public LinearSolver {
 public:
  TreeSolver(const Sweeps& sweeps, bool symmetric) : sweeps_(&sweeps), symmetric_(symmetric) {}

  [[nodiscard]] Index scratch_size() const override { return 0; }

  [[nodiscard]] Condensed condense(const Geometry& tree, const Linearization& linear,
                                   double* /*scratch*/) const override {
    Condensed root;
    root.decrement =
        (symmetric_ ? sweeps_->condense_symmetric : sweeps_->condense_general)(tree, linear);
    root.stress = read(at_node(tree.shape, linear.stress, 1));
    const Output tangent = at_node(tree.shape, linear.tangent, 1);
    for (Index i = 0; i < 6; ++i) {
      for (Index j = 0; j < 6; ++j) {
        root.tangent(i, j) = tangent(0, symmetric_ && i > j ? (6 * j) + i : (6 * i) + j);
      }
    }
    return root;
  }

  void descend(const Geometry& tree, const Linearization& linear, const double* /*scratch*/,
               const Motion& change) const override {
    sweeps_->descend(tree, linear, change);
  }

 private:
  const Sweeps* sweeps_;
  bool symmetric_;
};

}  // namespace

std::unique_ptr<LinearSolver> make_tree_solver(const Sweeps& sweeps, bool symmetric) {
  return std::make_unique<TreeSolver>(sweeps, symmetric);
}

}  // namespace dmnkit
