// The solvers that assemble one matrix for all jumps: the reference for the tree solver's results
// and the baseline for its speed.
#include <Eigen/SparseCholesky>
#include <limits>
#include <new>
#include <stdexcept>
#include <vector>

#include "dmn/laminate.h"
#include "dmn/lapack.h"
#include "dmn/linear_solver.h"

namespace dmnkit {
namespace {

constexpr Index kMaxLeaves = 512;
// The right-hand sides: the six unit mean strains, then the residual.
constexpr int kColumns = 7;
using Columns = Eigen::Map<Eigen::Matrix<double, Eigen::Dynamic, kColumns>>;
using Square = Eigen::Map<Eigen::MatrixXd>;

// A node above a leaf, and the leaf's strain per unit jump of that node.
struct Ancestor {
  Index unknown;
  Eigen::Matrix<double, 6, 3> strain;
};

// The deepest nodes come first, an order in which Cholesky's factor has no fill.
Index first_unknown(Shape shape, Index node) { return 3 * (shape.leaves - 1 - node); }

// Calls visit(node, which child) for the nodes above `entry`, from its parent to the root.
template <typename Visitor>
void for_ancestors(Index entry, const Visitor& visit) {
  Index count = 1;
  while (2 * count <= entry) count *= 2;
  for (Index position = entry - count; count > 1; position %= count) {
    count /= 2;
    visit(count + (position % count), position / count);
  }
}

class AssembledSolver : public LinearSolver {
 public:
  AssembledSolver(const Sweeps& sweeps, Shape shape, bool symmetric)
      : sweeps_(&sweeps), size_(3 * (shape.leaves - 1)), symmetric_(symmetric) {
    if (shape.leaves > kMaxLeaves) {
      throw std::invalid_argument("the assembled solvers stop at depth 9; use the tree solver");
    }
  }

  // The solutions, the stress per jump and the matrix.
  [[nodiscard]] Index scratch_size() const override { return size_ * ((2 * kColumns) + size_); }

  [[nodiscard]] Condensed condense(const Geometry& tree, const Linearization& linear,
                                   double* scratch) const override {
    Columns solution(scratch, size_, kColumns);
    Columns coupling(scratch + (size_ * kColumns), size_, kColumns);
    Square matrix(scratch + (2 * size_ * kColumns), size_, size_);
    solution.setZero();
    coupling.setZero();
    matrix.setZero();
    Condensed root{Vector6::Zero(), Matrix6::Zero()};
    for (Index leaf = tree.shape.leaves; leaf < 2 * tree.shape.leaves; ++leaf) {
      const Vector6 stress = tree.weight[leaf] * read(at_node(tree.shape, linear.stress, leaf));
      const Matrix6 tangent =
          tree.weight[leaf] * read<Matrix6>(at_node(tree.shape, linear.tangent, leaf));
      root.stress += stress;
      root.tangent += tangent;
      add_leaf(tree, leaf, stress, tangent, solution, coupling, matrix);
    }
    if (size_ == 0) return root;
    for (Index unknown = 0; unknown < size_; unknown += 3) {
      auto diagonal = matrix.diagonal().segment<3>(unknown);
      diagonal.array() += diagonal.sum() > 0.0 ? kAcousticRegularization * diagonal.sum() : 1.0;
    }
    coupling.col(6) = solution.col(6);
    if (!solve(matrix, solution)) {
      root.decrement = std::numeric_limits<double>::infinity();
      return root;
    }
    const Eigen::Matrix<double, kColumns, kColumns> relief =
        coupling.transpose().lazyProduct(solution);
    root.tangent -= relief.topLeftCorner<6, 6>();
    root.stress -= relief.topRightCorner<6, 1>();
    root.decrement = relief(6, 6);
    return root;
  }

  void descend(const Geometry& tree, const Linearization& /*linear*/, const double* scratch,
               const Motion& change) const override {
    const Eigen::Map<const Eigen::Matrix<double, Eigen::Dynamic, kColumns>> solution(scratch, size_,
                                                                                     kColumns);
    Eigen::Matrix<double, kColumns, 1> load;
    load << read(at_node(tree.shape, change.strain, 1)), 1.0;
    for (Index node = 1; node < tree.shape.leaves; ++node) {
      const Eigen::Vector3d jump = -solution.middleRows<3>(first_unknown(tree.shape, node)) * load;
      write(at_node(tree.shape, change.jump, node), jump);
    }
    sweeps_->spread(tree, change);
  }

 protected:
  [[nodiscard]] bool symmetric() const { return symmetric_; }
  // A symmetric matrix has only its upper triangle.
  virtual bool solve(Square& matrix, Columns& right) const = 0;

 private:
  void add_leaf(const Geometry& tree, Index leaf, const Vector6& stress, const Matrix6& tangent,
                Columns& right, Columns& coupling, Square& matrix) const {
    Ancestor ancestors[16];
    int count = 0;
    const Index stride = tree.shape.stride();
    for_ancestors(leaf, [&](Index node, Index child) {
      const double share = static_cast<double>(1 - child) - tree.fraction[node];
      const double* normal = tree.normal + node;
      const JumpMatrix<double> jump(normal[0], normal[stride], normal[2 * stride]);
      Ancestor& ancestor = ancestors[count++];
      ancestor.unknown = first_unknown(tree.shape, node);
      for (int k = 0; k < 3; ++k) {
        const Eigen::Vector3d unit = share * Eigen::Vector3d::Unit(k);
        jump.apply(unit.data(), ancestor.strain.col(k).data());
      }
    });
    for (int i = 0; i < count; ++i) {
      const auto& [row, strain] = ancestors[i];
      const Eigen::Matrix<double, 3, 6> traction = strain.transpose() * tangent;
      right.block<3, 6>(row, 0) += traction;
      right.block<3, 1>(row, 6) += strain.transpose() * stress;
      coupling.block<3, 6>(row, 0) += (tangent * strain).transpose();
      for (int j = symmetric_ ? i : 0; j < count; ++j) {
        matrix.block<3, 3>(row, ancestors[j].unknown) += traction * ancestors[j].strain;
      }
    }
  }

  const Sweeps* sweeps_;
  Index size_;
  bool symmetric_;
};

class LapackSolver final : public AssembledSolver {
 public:
  using AssembledSolver::AssembledSolver;

 protected:
  bool solve(Square& matrix, Columns& right) const override {
    const int size = static_cast<int>(matrix.rows());
    int info = 0;
    if (symmetric()) {
      lapack_.dposv("U", &size, &kColumns, matrix.data(), &size, right.data(), &size, &info, 1);
    } else {
      int pivots[3 * kMaxLeaves];
      lapack_.dgesv(&size, &kColumns, matrix.data(), &size, pivots, right.data(), &size, &info);
    }
    return info == 0;
  }

 private:
  Lapack lapack_ = load_lapack();
};

// For benchmarks only, since Eigen allocates while it factors.
class SparseSolver final : public AssembledSolver {
 public:
  SparseSolver(const Sweeps& sweeps, Shape shape) : AssembledSolver(sweeps, shape, true) {
    std::vector<Eigen::Triplet<double>> entries;
    for (Index node = 1; node < shape.leaves; ++node) {
      const auto add_block = [&](Index other, Index /*child*/) {
        for (int k = 0; k < 9; ++k) {
          const Index row = first_unknown(shape, node) + (k / 3);
          const Index column = first_unknown(shape, other) + (k % 3);
          if (row <= column) entries.emplace_back(row, column, 1.0);
        }
      };
      add_block(node, 0);
      for_ancestors(node, add_block);
    }
    pattern_.resize(3 * (shape.leaves - 1), 3 * (shape.leaves - 1));
    pattern_.setFromTriplets(entries.begin(), entries.end());
  }

 protected:
  bool solve(Square& matrix, Columns& right) const override try {
    // The pattern depends on the size alone, so each thread analyzes it once.
    thread_local Sparse sparse;
    thread_local Eigen::SimplicialLDLT<Sparse, Eigen::Upper, Eigen::NaturalOrdering<int>> cholesky;
    if (sparse.rows() != pattern_.rows()) {
      sparse = pattern_;
      cholesky.analyzePattern(sparse);
    }
    for (Index column = 0; column < sparse.outerSize(); ++column) {
      for (Sparse::InnerIterator entry(sparse, column); entry; ++entry) {
        entry.valueRef() = matrix(entry.row(), column);
      }
    }
    cholesky.factorize(sparse);
    right = cholesky.solve(right);
    return cholesky.info() == Eigen::Success;
  } catch (const std::bad_alloc&) {
    return false;
  }

 private:
  using Sparse = Eigen::SparseMatrix<double>;
  Sparse pattern_;
};

}  // namespace

std::unique_ptr<LinearSolver> make_lapack_solver(const Sweeps& sweeps, Shape shape,
                                                 bool symmetric) {
  return std::make_unique<LapackSolver>(sweeps, shape, symmetric);
}

std::unique_ptr<LinearSolver> make_sparse_solver(const Sweeps& sweeps, Shape shape,
                                                 bool symmetric) {
  if (!symmetric) {
    throw std::invalid_argument("the sparse solver needs symmetric phases; use the tree solver");
  }
  return std::make_unique<SparseSolver>(sweeps, shape);
}

}  // namespace dmnkit
