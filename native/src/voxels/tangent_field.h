// The tangents of all voxels, as a table with an index for each vector of voxels.
#pragma once

#include "voxels/tangents.h"

namespace dmnkit::DMNKIT_ISA {

class TangentField {
 public:
  // A `constant` field is written once and kept exactly. Its equal vectors share an entry, so the
  // pure voxels of linear phases take neither memory nor bandwidth.
  TangentField(const Grid& grid, bool constant);

  // Where to write a plane's tangents, as [y][vector along z], before taking them. The padding
  // stays zero.
  [[nodiscard]] ExactTangent* plane() { return plane_.data(); }
  void take(Index x);

  // Of a plane's vectors in the tables. Some more follow the last plane's, to prefetch by.
  [[nodiscard]] const std::uint32_t* entries(Index x) const {
    return entries_.data() + (x * plane_.size());
  }

  // Calls use(table) with the table that is quickest to apply, which may be rounded unless `exact`.
  template <typename Use>
  [[nodiscard]] double with_table(bool exact, const Use& use) const {
    if (!orthotropic_.empty()) return use(orthotropic_.data());
    if constexpr (kRounds) {
      // Exact tangents take less arithmetic, which counts if they are few enough to stay cached.
      const bool few = constant_ && 16 * exact_.size() <= entries_.size();
      if (!exact && !few) return use(rounded_.data());
    }
    return use(exact_.data());
  }

  static constexpr Index kLookAhead = 8;

 private:
  static constexpr bool kRounds = std::is_same_v<Real, float>;

  std::uint32_t share(const ExactTangent& tangent);

  bool constant_;
  Buffer<ExactTangent> plane_;
  Buffer<std::uint32_t> entries_;
  Buffer<ExactTangent> exact_;
  Buffer<RoundedTangent> rounded_;
  Buffer<OrthotropicTangent> orthotropic_;  // empty unless all have that form
  Buffer<std::uint32_t> latest_;            // the last entry with each hash
};

}  // namespace dmnkit::DMNKIT_ISA
