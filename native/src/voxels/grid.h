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

// Calls visit(y, p, strain) for every vector of voxels in the plane x.
template <typename Visit>
DMNKIT_INLINE void for_each_strain(const Grid grid, const Field& field, Index x, Visit&& visit) {
  const Index row = grid.row;
  const auto row_at = [&, first = field.data()](Index i, Index j) {
    return first + (((i * grid.ny) + j) * grid.pitch());
  };
  Vec mean[6];
  for (Index i = 0; i < 6; ++i) mean[i] = broadcast(field.mean[i]);
  for (Index y = 0; y < grid.ny; ++y) {
    const Vec* here = row_at(x, y);
    const Vec* x_before = row_at(previous(x, grid.nx), y);
    const Vec* x_after = row_at(next(x, grid.nx), y);
    const Vec* y_before = row_at(x, previous(y, grid.ny));
    const Vec* y_after = row_at(x, next(y, grid.ny));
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
      visit(y, p, strain);
    }
  }
}

// Turns stresses into nodal forces plane by plane, so that no stress field is ever stored.
class ForceAssembler {
 public:
  explicit ForceAssembler(const Grid& grid)
      : grid_(grid), planes_((kSlots * 6 * grid.plane()) + 1) {}

  // fill(x, stress) writes the plane x as [y][component][z], and leaves the padding zero.
  // finish(x) is called as soon as a plane of forces is written.
  template <typename Fill, typename Finish = void (*)(Index)>
  void assemble(Field& force, Fill&& fill, Finish&& finish = [](Index /*x*/) {}) {
    const auto complete = [&](Index x) {
      add_plane(x, force);
      finish(x);
    };
    force.mean = {};
    for (Index x = 0; x < grid_.nx; ++x) {
      fill(x, stress(x));
      if (x >= 2) complete(x - 1);
    }
    if (grid_.nx > 1) complete(grid_.nx - 1);
    complete(0);
  }

 private:
  // The first two planes are kept for the periodic wrap, and three more take turns.
  static constexpr Index kSlots = 5;
  Vec* stress(Index x) { return planes_.data() + ((x < 2 ? x : 2 + (x % 3)) * 6 * grid_.plane()); }

  void add_plane(Index x, Field& force) {
    const Grid grid = grid_;
    const Index row = grid.row;
    const Vec* plane = stress(x);
    const Vec* plane_before = stress(previous(x, grid.nx));
    const Vec* plane_after = stress(next(x, grid.nx));
    Vec* out = force.data() + (x * grid.field_plane());
    Vec sums[6] = {};
    for (Index y = 0; y < grid.ny; ++y, out += grid.pitch()) {
      const Vec* here = plane + (6 * row * y);
      const Vec* x_before = plane_before + (6 * row * y);
      const Vec* x_after = plane_after + (6 * row * y);
      const Vec* y_before = plane + (6 * row * previous(y, grid.ny));
      const Vec* y_after = plane + (6 * row * next(y, grid.ny));
      for (Index p = 0; p < row; ++p) {
        Vec s[6];
        for (Index i = 0; i < 6; ++i) {
          s[i] = here[(i * row) + p];
          sums[i] += s[i];
        }
        out[p] =
            (x_before[p] - s[0]) +
            (kShear * ((s[3] - y_after[(3 * row) + p]) + (s[4] - grid.after(here + (4 * row), p))));
        out[row + p] =
            (y_before[row + p] - s[1]) +
            (kShear * ((s[3] - x_after[(3 * row) + p]) + (s[5] - grid.after(here + (5 * row), p))));
        out[(2 * row) + p] =
            (grid.before(here + (2 * row), p) - s[2]) +
            (kShear * ((s[4] - x_after[(4 * row) + p]) + (s[5] - y_after[(5 * row) + p])));
      }
      if (grid.pitch() > 3 * row) out[3 * row] = Vec{};
    }
    for (Index i = 0; i < 6; ++i) force.mean[i] += total(sums[i]);
  }

  Grid grid_;
  Buffer<Vec> planes_;  // with a margin for Grid::after
};

}  // namespace dmnkit::DMNKIT_ISA
