// Newton's step for a tree of laminates in linear time; docs/theory.md derives the formulas.
#include <cstring>

#include "dmn/laminate.h"
#include "simd.h"
#include "vectorized.h"

#define DMNKIT_UNROLL _Pragma("GCC unroll 6")

namespace dmnkit::DMNKIT_ISA {
namespace {

// Levels near the root are narrower than a pack, and use narrower vectors.
template <int Width>
struct Vector {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias
  typedef double Type __attribute__((vector_size(8 * Width)));
};
template <>
struct Vector<1> {
  using Type = double;
};

// Neighboring nodes of one level.
template <int Width>
struct Nodes {
  using T = typename Vector<Width>::Type;
  Index entry;
  Index stride;

  [[nodiscard]] DMNKIT_INLINE T get(const double* field, Index row = 0) const {
    T value;
    std::memcpy(&value, field + (row * stride) + entry, sizeof value);
    return value;
  }
  DMNKIT_INLINE void set(double* field, Index row, T value) const {
    std::memcpy(field + (row * stride) + entry, &value, sizeof value);
  }
  DMNKIT_INLINE void add(double* field, Index row, T value) const {
    set(field, row, get(field, row) + value);
  }
  // `count` is the number of nodes on this level.
  [[nodiscard]] DMNKIT_INLINE Nodes child(Index which, Index count) const {
    return {entry + ((which + 1) * count), stride};
  }
  [[nodiscard]] DMNKIT_INLINE JumpMatrix<T> jump_matrix(const double* field) const {
    return {get(field, 0), get(field, 1), get(field, 2)};
  }
};

// Visits the level of `count` nodes, and sums what the visitor returns.
template <int Width = kLanes, typename Visitor>
DMNKIT_INLINE double over_level(Shape shape, Index count, const Visitor& visit) {
  if constexpr (Width > 1) {
    if (count < Width) return over_level<Width / 2>(shape, count, visit);
  }
  typename Nodes<Width>::T total{};
  const Index stride = shape.stride();
  for (Index entry = count; entry < 2 * count; entry += Width) {
    total += visit(Nodes<Width>{entry, stride});
  }
  double lanes[Width];
  std::memcpy(lanes, &total, sizeof total);
  double result = 0.0;
  for (const double lane : lanes) result += lane;
  return result;
}

// LU factors of a 3 x 3 matrix. Cofactors would lose all accuracy in nearly fluid layers.
template <typename T>
struct Factors {
  T entry[3][3];

  DMNKIT_INLINE void factor() {
    DMNKIT_UNROLL for (int k = 0; k < 3; ++k) {
      entry[k][k] = 1.0 / entry[k][k];
      DMNKIT_UNROLL for (int i = k + 1; i < 3; ++i) {
        entry[i][k] *= entry[k][k];
        DMNKIT_UNROLL for (int j = k + 1; j < 3; ++j) entry[i][j] -= entry[i][k] * entry[k][j];
      }
    }
  }

  DMNKIT_INLINE void solve(const T* right, T* result) const {
    const T second = right[1] - (entry[1][0] * right[0]);
    result[2] = (right[2] - (entry[2][0] * right[0]) - (entry[2][1] * second)) * entry[2][2];
    result[1] = (second - (entry[1][2] * result[2])) * entry[1][1];
    result[0] = (right[0] - (entry[0][2] * result[2]) - (entry[0][1] * result[1])) * entry[0][0];
  }
};

template <bool Symmetric>
constexpr int tangent_row(int i, int j) {
  return Symmetric && i > j ? (6 * j) + i : (6 * i) + j;
}

template <typename T>
DMNKIT_INLINE T dot3(const T* first, const T* second) {
  return (first[0] * second[0]) + (first[1] * second[1]) + (first[2] * second[2]);
}

// K = B^T (c2 C1 + c1 C2) B, factored, from the product `mixed` of that mixture with B.
template <bool Symmetric, typename T>
DMNKIT_INLINE Factors<T> acoustic_factors(const JumpMatrix<T>& matrix, const T (&mixed)[3][6]) {
  T columns[3][3];
  DMNKIT_UNROLL for (int k = 0; k < 3; ++k) matrix.traction(mixed[k], columns[k]);
  const T trace = columns[0][0] + columns[1][1] + columns[2][2];
  const T shift =
      dot3(matrix.normal, matrix.normal) > 0.5 ? kAcousticRegularization * trace : 1.0 - T{};
  Factors<T> acoustic;
  DMNKIT_UNROLL for (int i = 0; i < 3; ++i) {
    DMNKIT_UNROLL for (int j = 0; j < 3; ++j) {
      acoustic.entry[i][j] = Symmetric && i > j ? columns[i][j] : columns[j][i];
    }
    acoustic.entry[i][i] += shift;
  }
  acoustic.factor();
  return acoustic;
}

template <bool Symmetric, typename N>
DMNKIT_INLINE auto condense_nodes(const Geometry& tree, const Linearization& linear, N node,
                                  Index count) {
  using T = typename N::T;
  const N first = node.child(0, count);
  const N second = node.child(1, count);
  const auto matrix = node.jump_matrix(tree.normal);
  const T fraction = node.get(tree.fraction);
  const T product = fraction * (1.0 - fraction);

  T mixed[3][6];
  T coupling[6][3];  // D = (C1 - C2) B
  T difference[6][6];
  T mean[6][6];
  DMNKIT_UNROLL for (int i = 0; i < 6; ++i) {
    T mixture[6];
    DMNKIT_UNROLL for (int j = 0; j < 6; ++j) {
      const T one = first.get(linear.tangent, tangent_row<Symmetric>(i, j));
      const T other = second.get(linear.tangent, tangent_row<Symmetric>(i, j));
      difference[j][i] = one - other;
      mean[i][j] = other + (fraction * difference[j][i]);
      mixture[j] = one - (fraction * difference[j][i]);
    }
    T row[6];
    T traction[3];
    DMNKIT_UNROLL for (int j = 0; j < 6; ++j) row[j] = difference[j][i];
    matrix.traction(row, coupling[i]);
    matrix.traction(mixture, traction);
    DMNKIT_UNROLL for (int k = 0; k < 3; ++k) mixed[k][i] = traction[k];
  }
  const Factors<T> acoustic = acoustic_factors<Symmetric>(matrix, mixed);

  T stress_jump[6];
  T residual[3];
  T offset[3];
  DMNKIT_UNROLL for (int i = 0; i < 6; ++i) {
    stress_jump[i] = first.get(linear.stress, i) - second.get(linear.stress, i);
  }
  matrix.traction(stress_jump, residual);
  acoustic.solve(residual, offset);
  DMNKIT_UNROLL for (int k = 0; k < 3; ++k) node.set(linear.offset, k, offset[k]);

  DMNKIT_UNROLL for (int j = 0; j < 6; ++j) {
    node.set(linear.stress, j,
             second.get(linear.stress, j) + (fraction * stress_jump[j]) -
                 (product * dot3(coupling[j], offset)));
    T right[3] = {coupling[j][0], coupling[j][1], coupling[j][2]};
    if constexpr (!Symmetric) matrix.traction(difference[j], right);
    T response[3];
    acoustic.solve(right, response);
    DMNKIT_UNROLL for (int k = 0; k < 3; ++k) node.set(linear.response, (6 * k) + j, response[k]);
    DMNKIT_UNROLL for (int i = 0; i < (Symmetric ? j + 1 : 6); ++i) {
      node.set(linear.tangent, (6 * i) + j, mean[i][j] - (product * dot3(coupling[i], response)));
    }
  }
  return node.get(tree.weight) * product * dot3(residual, offset);
}

template <bool Symmetric>
double condense(const Geometry& geometry, const Linearization& linearization) {
  const Geometry tree = geometry;  // copies, so that stores cannot alias the pointers
  const Linearization linear = linearization;
  double decrement = 0.0;
  for (Index count = tree.shape.leaves / 2; count >= 1; count /= 2) {
    decrement += over_level(tree.shape, count, [&](auto node) __attribute__((always_inline)) {
      return condense_nodes<Symmetric>(tree, linear, node, count);
    });
  }
  return decrement;
}

// Root to leaves; `jump_of(node, strain, jump)` supplies each node's jump.
template <typename JumpOf>
DMNKIT_INLINE void sweep_down(const Geometry tree, double* strains, const JumpOf& jump_of) {
  for (Index count = 1; count < tree.shape.leaves; count *= 2) {
    over_level(tree.shape, count, [&](auto node) __attribute__((always_inline)) {
      using T = typename decltype(node)::T;
      T strain[6];
      T jump[3];
      T difference[6];
      DMNKIT_UNROLL for (int i = 0; i < 6; ++i) strain[i] = node.get(strains, i);
      jump_of(node, strain, jump);
      node.jump_matrix(tree.normal).apply(jump, difference);
      const T fraction = node.get(tree.fraction);
      DMNKIT_UNROLL for (int i = 0; i < 6; ++i) {
        const T second = strain[i] - (fraction * difference[i]);
        node.child(0, count).set(strains, i, second + difference[i]);
        node.child(1, count).set(strains, i, second);
      }
      return T{};
    });
  }
}

void descend(const Geometry& tree, const Linearization& linear, const Motion& change) {
  sweep_down(tree, change.strain, [linear, change](auto node, const auto* strain, auto* jump) {
    DMNKIT_UNROLL for (int k = 0; k < 3; ++k) {
      jump[k] = -node.get(linear.offset, k);
      DMNKIT_UNROLL for (int j = 0; j < 6; ++j) {
        jump[k] -= node.get(linear.response, (6 * k) + j) * strain[j];
      }
      node.set(change.jump, k, jump[k]);
    }
  });
}

void spread(const Geometry& tree, const Motion& motion) {
  sweep_down(tree, motion.strain, [motion](auto node, const auto* /*strain*/, auto* jump) {
    DMNKIT_UNROLL for (int k = 0; k < 3; ++k) jump[k] = node.get(motion.jump, k);
  });
}

void add_scaled(double* __restrict target, const double* __restrict source, Index count,
                double factor) {
  for (Index i = 0; i < count; ++i) target[i] += factor * source[i];
}

void advance(Shape shape, const Motion& motion, const Motion& change, double length) {
  for (Index row = 0; row < 6; ++row) {
    const Index start = (row * shape.stride()) + shape.leaves;
    add_scaled(motion.strain + start, change.strain + start, shape.leaves, length);
  }
  for (Index row = 0; row < 3; ++row) {
    const Index start = (row * shape.stride()) + 1;
    add_scaled(motion.jump + start, change.jump + start, shape.leaves - 1, length);
  }
}

double mean_product(const Geometry& tree, const double* first, const double* second) {
  return over_level(tree.shape, tree.shape.leaves, [&](auto leaf) {
    typename decltype(leaf)::T product{};
    DMNKIT_UNROLL for (int i = 0; i < 6; ++i) product += leaf.get(first, i) * leaf.get(second, i);
    return product * leaf.get(tree.weight);
  });
}

double mean(const Geometry& tree, const double* row) {
  return over_level(tree.shape, tree.shape.leaves,
                    [&](auto leaf) { return leaf.get(row) * leaf.get(tree.weight); });
}

void combine(const double* coefficients, Index count, const double* matrix, Index size,
             double* result) {
  for (Index i = 0; i < size; ++i) result[i] = 0.0;
  for (Index row = 0; row < count; ++row) {
    add_scaled(result, matrix + (row * size), size, coefficients[row]);
  }
}

void add_work_gradient(const Geometry& geometry, double* stress, const double* jumps,
                       double* gradient) {
  const Geometry tree = geometry;
  for (Index count = tree.shape.leaves / 2; count >= 1; count /= 2) {
    over_level(tree.shape, count, [&](auto node) {
      using T = typename decltype(node)::T;
      const T fraction = node.get(tree.fraction);
      const T weight = node.get(tree.weight);
      T difference[6];
      T mean_stress[6];
      DMNKIT_UNROLL for (int i = 0; i < 6; ++i) {
        const T second = node.child(1, count).get(stress, i);
        difference[i] = node.child(0, count).get(stress, i) - second;
        mean_stress[i] = second + (fraction * difference[i]);
        node.set(stress, i, mean_stress[i]);
      }
      // B(n) a = B(a) n, so the jump serves as a normal.
      const auto jump = node.jump_matrix(jumps);
      T traction[3];
      jump.traction(difference, traction);
      DMNKIT_UNROLL for (int k = 0; k < 3; ++k) {
        node.add(gradient, k, weight * fraction * (1.0 - fraction) * traction[k]);
      }
      jump.traction(mean_stress, traction);
      node.add(gradient, 3, -weight * dot3(node.jump_matrix(tree.normal).normal, traction));
      return T{};
    });
  }
}

}  // namespace

const Sweeps kSweeps{condense<true>, condense<false>,  descend, spread, advance, mean_product, mean,
                     combine,        add_work_gradient};

}  // namespace dmnkit::DMNKIT_ISA
