// The staggered grid: the layout of fields, the strain of a displacement, and its adjoint.
//
// Fields are indexed [x][y][component][z], with z padded to whole vectors and each y to an even
// number of them. Normal strains are forward differences and shears backward ones.
#pragma once

#include "voxels/lanes.h"

namespace dmnkit::DMNKIT_ISA {

inline constexpr auto kShear = static_cast<Real>(voxels::kRootHalf);

// The entries of a symmetric 6 x 6 matrix that are stored: the upper triangle, by rows.
inline constexpr Index kTriangle = 21;
constexpr Index triangle_index(Index i, Index j) {
  return i <= j ? (i * (11 - i) / 2) + j : (j * (11 - j) / 2) + i;
}

struct Grid {
  explicit Grid(const std::array<Index, 3>& shape)
      : nx(shape[0]), ny(shape[1]), nz(shape[2]), row(round_up(nz, kWidth) / kWidth) {
    Vec lanes{};
    for (Index lane = 0; lane < kWidth; ++lane) lanes[lane] = static_cast<Real>(lane);
    first_lane = lanes == Vec{};
    last_lane = lanes == static_cast<Real>((nz - 1) % kWidth) - Vec{};
  }

  [[nodiscard]] double voxels() const { return static_cast<double>(nx * ny * nz); }
  [[nodiscard]] Index plane() const { return ny * row; }
  // The vectors of a field at one x and y, and at one x.
  [[nodiscard]] Index pitch() const { return round_up(3 * row, 2); }
  [[nodiscard]] Index field_plane() const { return ny * pitch(); }

  // Vector p of a periodic row, moved by one voxel. Reads one value past either end of the row.
  [[nodiscard]] DMNKIT_INLINE Vec before(const Vec* values, Index p) const {
    const Vec moved = load_unaligned(scalars(values + p) - 1);
    if (p > 0) return moved;
    return first_lane ? scalars(values)[nz - 1] - Vec{} : moved;
  }
  [[nodiscard]] DMNKIT_INLINE Vec after(const Vec* values, Index p) const {
    const Vec moved = load_unaligned(scalars(values + p) + 1);
    if (p < row - 1) return moved;
    return last_lane ? scalars(values)[0] - Vec{} : moved;
  }

  Index nx;
  Index ny;
  Index nz;
  Index row;  // vectors along z
  VecMask first_lane{};
  VecMask last_lane{};
};

constexpr Index previous(Index index, Index count) { return index == 0 ? count - 1 : index - 1; }
constexpr Index next(Index index, Index count) { return index == count - 1 ? 0 : index + 1; }

// A periodic displacement with a mean strain. Or their conjugates: nodal forces with the sum of
// the stress over all voxels.
class Field {
 public:
  explicit Field(const Grid& grid) : values_((grid.nx * grid.field_plane()) + (2 * kMargin)) {}

  [[nodiscard]] Vec* data() { return values_.data() + kMargin; }
  [[nodiscard]] const Vec* data() const { return values_.data() + kMargin; }
  [[nodiscard]] Index size() const { return static_cast<Index>(values_.size()) - (2 * kMargin); }

  void clear() {
    std::memset(data(), 0, size() * sizeof(Vec));
    mean = {};
  }

  // Becomes a + factor b. Either may be this field.
  void assign(const Field& a, double factor, const Field& b) {
    const Vec scale = broadcast(factor);
    const Vec* first = a.data();
    const Vec* second = b.data();
    Vec* result = data();
    for (Index i = 0, end = size(); i < end; ++i) result[i] = first[i] + (scale * second[i]);
    for (Index i = 0; i < 6; ++i) mean[i] = a.mean[i] + (factor * b.mean[i]);
  }

  [[nodiscard]] double dot(const Field& other) const {
    constexpr Index kBlock = 64;  // short enough to sum in single precision
    double result = 0.0;
    for (Index first = 0; first < size(); first += kBlock) {
      const Index end = first + kBlock < size() ? first + kBlock : size();
      Vec partial{};
      for (Index i = first; i < end; ++i) partial += data()[i] * other.data()[i];
      result += total(partial);
    }
    for (Index i = 0; i < 6; ++i) result += mean[i] * other.mean[i];
    return result;
  }

  Vector6 mean{};

 private:
  static constexpr Index kMargin = 2;  // for Grid::before and Grid::after
  Buffer<Vec> values_;
};

// Calls visit(p, strain) for each vector of the voxels at x and y.
template <typename Visit>
DMNKIT_INLINE void for_each_strain(const Grid grid, const Field& field, Index x, Index y,
                                   const Visit& visit) {
  const Index row = grid.row;
  const auto row_at = [&](Index i, Index j) {
    return field.data() + (((i * grid.ny) + j) * grid.pitch());
  };
  const Vec* here = row_at(x, y);
  const Vec* x_before = row_at(previous(x, grid.nx), y);
  const Vec* x_after = row_at(next(x, grid.nx), y);
  const Vec* y_before = row_at(x, previous(y, grid.ny));
  const Vec* y_after = row_at(x, next(y, grid.ny));
  Vec mean[6];
  for (Index i = 0; i < 6; ++i) mean[i] = broadcast(field.mean[i]);
  for (Index p = 0; p < row; ++p) {
    const Vec u = here[p];
    const Vec v = here[row + p];
    const Vec w = here[(2 * row) + p];
    const Vec strain[6] = {
        mean[0] + (x_after[p] - u),
        mean[1] + (y_after[row + p] - v),
        mean[2] + (grid.after(here + (2 * row), p) - w),
        mean[3] + (kShear * ((u - y_before[p]) + (v - x_before[row + p]))),
        mean[4] + (kShear * ((u - grid.before(here, p)) + (w - x_before[(2 * row) + p]))),
        mean[5] + (kShear * ((v - grid.before(here + row, p)) + (w - y_before[(2 * row) + p])))};
    visit(p, strain);
  }
}

// The adjoint: adds the nodal forces of the stresses at x and y. Those are indexed [component][z],
// are zero in the padding, and have one vector of margin at their end.
DMNKIT_INLINE void add_forces(const Grid grid, const Vec* __restrict stress, Index x, Index y,
                              Field& force, Vec* __restrict sums) {
  const Index row = grid.row;
  const auto row_at = [&](Index i, Index j) {
    return force.data() + (((i * grid.ny) + j) * grid.pitch());
  };
  Vec* here = row_at(x, y);
  Vec* x_before = row_at(previous(x, grid.nx), y);
  Vec* x_after = row_at(next(x, grid.nx), y);
  Vec* y_before = row_at(x, previous(y, grid.ny));
  Vec* y_after = row_at(x, next(y, grid.ny));
  for (Index p = 0; p < row; ++p) {
    Vec s[6];
    for (Index i = 0; i < 6; ++i) {
      s[i] = stress[(i * row) + p];
      sums[i] += s[i];
    }
    here[p] += (kShear * (s[3] + (s[4] - grid.after(stress + (4 * row), p)))) - s[0];
    here[row + p] += (kShear * (s[3] + (s[5] - grid.after(stress + (5 * row), p)))) - s[1];
    here[(2 * row) + p] += (kShear * (s[4] + s[5])) + (grid.before(stress + (2 * row), p) - s[2]);
    x_after[p] += s[0];
    y_after[row + p] += s[1];
    y_before[p] -= kShear * s[3];
    x_before[row + p] -= kShear * s[3];
    x_before[(2 * row) + p] -= kShear * s[4];
    y_before[(2 * row) + p] -= kShear * s[5];
  }
}

// Adds the forces of the plane x, and their mean. stress_at(y) gives each row of stresses in turn.
template <typename StressAt>
DMNKIT_INLINE void add_plane_forces(const Grid& grid, Index x, Field& force,
                                    const StressAt& stress_at) {
  Vec sums[6] = {};
  for (Index y = 0; y < grid.ny; ++y) add_forces(grid, stress_at(y), x, y, force, sums);
  for (Index i = 0; i < 6; ++i) force.mean[i] += total(sums[i]);
}

}  // namespace dmnkit::DMNKIT_ISA
