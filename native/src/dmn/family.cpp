#include "dmn/family.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dmnkit {

FamilyGeometry::FamilyGeometry(Shape shape, FamilyParameters parameters, const Sweeps& sweeps)
    : shape_(shape),
      subtree_{shape.leaves / kCopies},
      parameters_(std::move(parameters)),
      sweeps_(&sweeps) {
  for (auto& row : parameters_.coefficients) {
    row.resize(4 * subtree_.leaves);
    matrix_.insert(matrix_.end(), row.begin(), row.end());
  }
  parameters_.coefficients.clear();
}

Index FamilyGeometry::scratch_size() const {
  return (Geometry::kRows * (shape_.stride() + subtree_.stride())) + (4 * subtree_.leaves);
}

Outcome FamilyGeometry::place(const Microstructure& point, double* scratch,
                              Placement& placement) const {
  if (!point.axes) return Outcome::fatal("this model needs an orientation tensor");
  const auto [lowest, highest] = parameters_.volume_fraction_range;
  if (!(point.volume_fraction > lowest - 1e-6 && point.volume_fraction < highest + 1e-6)) {
    return Outcome::fatal(
        "the volume fraction is outside the model's range; see `dmnkit info`, and `dmnkit train "
        "--orientations all` for a wider one");
  }
  double* subtree_rows = scratch + (Geometry::kRows * shape_.stride());
  double* values = subtree_rows + (Geometry::kRows * subtree_.stride());
  evaluate_polynomials(*point.axes, point.volume_fraction, values);
  fill_subtree(values, point.volume_fraction, subtree_rows);
  mirror(subtree_rows, scratch);
  placement = {Geometry(shape_, scratch), point.axes->frame};
  return {};
}

void FamilyGeometry::evaluate_polynomials(const PrincipalAxes& axes, double volume_fraction,
                                          double* values) const {
  const double variables[3] = {std::sqrt(axes.values[1] + parameters_.eigenvalue_shift),
                               std::sqrt(axes.values[2] + parameters_.eigenvalue_shift),
                               volume_fraction};
  double powers[3][FamilyParameters::kMaxExponent + 1];
  for (int k = 0; k < 3; ++k) {
    const double scaled = (variables[k] - parameters_.center[k]) / parameters_.scale[k];
    powers[k][0] = 1.0;
    for (int n = 1; n <= FamilyParameters::kMaxExponent; ++n) {
      powers[k][n] = powers[k][n - 1] * scaled;
    }
  }
  double terms[FamilyParameters::kMaxTerms];
  Index count = 0;
  for (const auto& [first, second, third] : parameters_.exponents) {
    terms[count++] = powers[0][first] * powers[1][second] * powers[2][third];
  }
  sweeps_->combine(terms, count, matrix_.data(), 4 * subtree_.leaves, values);
}

void FamilyGeometry::fill_subtree(double* values, double volume_fraction, double* rows) const {
  const Index stride = subtree_.stride();
  for (Index node = 1; node < subtree_.leaves; ++node) {
    for (Index k = 0; k < 3; ++k) rows[(k * stride) + node] = values[(3 * (node - 1)) + k];
  }
  const Index half = subtree_.leaves / 2;
  const double floor = parameters_.weight_floor;
  for (const Index phase : {0, 1}) {
    const Eigen::Map<Eigen::ArrayXd> logits(values + (3 * (subtree_.leaves - 1)) + (phase * half),
                                            half);
    Eigen::Map<Eigen::ArrayXd> weights(rows + (4 * stride) + subtree_.leaves + (phase * half),
                                       half);
    weights = (logits - logits.maxCoeff()).exp();
    const double share = phase == 0 ? 1.0 - volume_fraction : volume_fraction;
    weights =
        share * ((floor / static_cast<double>(half)) + (weights * ((1.0 - floor) / weights.sum())));
  }
  complete_geometry(subtree_, rows);
}

// The two lowest bits of a node's entry name its copy, and say which of axes 1 and 2 it flips.
void FamilyGeometry::mirror(const double* subtree_rows, double* rows) const {
  constexpr double kFactors[Geometry::kRows][kCopies] = {
      {1, -1, 1, -1}, {1, 1, -1, -1}, {1, 1, 1, 1}, {1, 1, 1, 1}, {0.25, 0.25, 0.25, 0.25}};
  constexpr double kTop[Geometry::kRows][kCopies] = {
      {0, 0, 0, 0}, {0, 0, 0, 0}, {0, 0, 0, 0}, {0, 0.5, 0.5, 0.5}, {0, 1, 0.5, 0.5}};
  for (Index row = 0; row < Geometry::kRows; ++row) {
    double* target = rows + (row * shape_.stride());
    const double* source = subtree_rows + (row * subtree_.stride());
    std::copy_n(kTop[row], kCopies, target);
    const Index end = row == Geometry::kRows - 1 ? 2 * subtree_.leaves : subtree_.leaves;
    for (Index node = 1; node < end; ++node) {
      for (Index copy = 0; copy < kCopies; ++copy) {
        target[(kCopies * node) + copy] = kFactors[row][copy] * source[node];
      }
    }
  }
}

}  // namespace dmnkit
