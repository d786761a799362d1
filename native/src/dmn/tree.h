// The memory layout of a binary tree of laminates, and the vectorized sweeps over it.
//
// Every field is a few rows with one entry for each node. The root is entry 1, and level L starts
// at entry 2^L. The children of its node j are nodes j and j + 2^L of the next level, so every loop
// over a level is unit-stride.
#pragma once

#include "material.h"

namespace dmnkit {

struct Shape {
  Index leaves = 1;

  // The padding keeps rows out of each other's cache sets.
  [[nodiscard]] Index stride() const { return (2 * leaves) + 8; }
};

struct Geometry {
  static constexpr Index kRows = 5;

  Shape shape;
  // 3 rows. A zero normal allows no jump: both children take the strain of their parent.
  const double* normal = nullptr;
  const double* fraction = nullptr;  // of the first child
  const double* weight = nullptr;    // the node's share of the whole volume

  Geometry() = default;
  Geometry(Shape tree_shape, const double* rows)
      : shape(tree_shape),
        normal(rows),
        fraction(rows + (3 * shape.stride())),
        weight(rows + (4 * shape.stride())) {}
};

// The tree, linearized. A node's jump changes by -(response * strain change + offset).
struct Linearization {
  double* tangent = nullptr;   // 36 rows; above the leaves, only i <= j if symmetric
  double* stress = nullptr;    // 6 rows; above the leaves, with the node's jumps relaxed
  double* response = nullptr;  // 18 rows
  double* offset = nullptr;    // 3 rows
};

// A compatible strain field.
struct Motion {
  double* strain = nullptr;  // 6 rows
  double* jump = nullptr;    // 3 rows
};

struct Sweeps {
  // Leaves to root. Returns twice the energy that a Newton step at fixed mean strain would release.
  double (*condense_symmetric)(const Geometry& tree, const Linearization& linear);
  double (*condense_general)(const Geometry& tree, const Linearization& linear);
  // Root to leaves: the Newton step that goes with the root's strain change.
  void (*descend)(const Geometry& tree, const Linearization& linear, const Motion& change);
  // Root to leaves: the strains that go with the root's strain and the jumps.
  void (*spread)(const Geometry& tree, const Motion& motion);
  // Adds `length` times the change to the jumps and to the leaves' strains.
  void (*advance)(Shape shape, const Motion& motion, const Motion& change, double length);
  // The weighted mean over the leaves of the product of two fields of 6 rows.
  double (*mean_product)(const Geometry& tree, const double* first, const double* second);
  // The weighted mean over the leaves of one row.
  double (*mean)(const Geometry& tree, const double* row);
  // result (size) = coefficients (count) times matrix (count x size); size is a multiple of 8.
  void (*combine)(const double* coefficients, Index count, const double* matrix, Index size,
                  double* result);
  // Adds the derivative of mean(stress . strain of the jumps), at fixed jumps, to rows laid out as
  // the geometry's normals and fractions. Overwrites the stress above the leaves.
  void (*add_work_gradient)(const Geometry& tree, double* stress, const double* jump,
                            double* gradient);
};

}  // namespace dmnkit
