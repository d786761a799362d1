// The voxels' tangents.
//
// Reading them is the largest part of an iteration's memory traffic. So in single precision,
// conjugate gradients work on Cholesky factors rounded to 16 bits, which are half the size and
// positive definite whatever the rounding. Residuals and energies never come from those.
#pragma once

#include "voxels/grid.h"

namespace dmnkit::DMNKIT_ISA {

// A symmetric 6 x 6 matrix in each lane.
struct ExactTangent {
  Vec entries[kTriangle];

  // Calls write(i, stress) for each component, and returns the stress's work.
  template <typename Write>
  DMNKIT_INLINE Vec multiply(const Vec* strain, const Write& write) const {
    Vec work{};
#pragma GCC unroll 6
    for (Index i = 0; i < 6; ++i) {
      Vec stress = entries[triangle_index(i, 0)] * strain[0];
#pragma GCC unroll 6
      for (Index j = 1; j < 6; ++j) stress += entries[triangle_index(i, j)] * strain[j];
      write(i, stress);
      work += stress * strain[i];
    }
    return work;
  }
};

// The same where no shear is coupled with another component, as in a cell of pure voxels whose
// phases are isotropic, or orthotropic in its axes.
struct OrthotropicTangent {
  Vec normal[3][3];
  Vec shear[3];

  // Returns whether `tangent` has this form.
  bool assign(const ExactTangent& tangent) {
    VecMask coupled{};
    for (Index i = 0; i < 3; ++i) {
      for (Index j = 0; j < 3; ++j) normal[i][j] = tangent.entries[triangle_index(i, j)];
      shear[i] = tangent.entries[triangle_index(3 + i, 3 + i)];
      for (Index j = 0; j < 3 + i; ++j)
        coupled |= tangent.entries[triangle_index(j, 3 + i)] != Vec{};
    }
    return !any_lane(coupled);
  }

  template <typename Write>
  DMNKIT_INLINE Vec multiply(const Vec* strain, const Write& write) const {
    Vec work{};
#pragma GCC unroll 3
    for (Index i = 0; i < 3; ++i) {
      const Vec stress =
          (normal[i][0] * strain[0]) + (normal[i][1] * strain[1]) + (normal[i][2] * strain[2]);
      const Vec shear_stress = shear[i] * strain[3 + i];
      write(i, stress);
      write(3 + i, shear_stress);
      work += (stress * strain[i]) + (shear_stress * strain[3 + i]);
    }
    return work;
  }
};

// scale U^T U, with two entries of the upper triangle U in each word. The upper half of the last
// word is the upper half of the float `scale`.
class RoundedTangent {
 public:
  using Floats = float __attribute__((vector_size(sizeof(Vec))));

  DMNKIT_INLINE void assign(const Floats* matrix) {
    Floats largest = kTiny - Floats{};
    for (Index i = 0; i < 6; ++i) largest = larger(largest, matrix[triangle_index(i, i)]);
    // Rounded up, which also keeps the factor's entries clear of overflow.
    const Words scale = (__builtin_bit_cast(Words, largest) + 0x20000U) & kUpperHalf;
    const Floats inverse = 1.0F / __builtin_bit_cast(Floats, scale);
    Floats factor[kTriangle];
    for (Index entry = 0; entry < kTriangle; ++entry) factor[entry] = matrix[entry] * inverse;
#pragma GCC unroll 6
    for (Index k = 0; k < 6; ++k) {
      Floats* row = factor + triangle_index(k, k) - k;
      row[k] = larger(row[k], kSmallestPivot - Floats{});
      const Floats inverse_pivot = 1.0F / row[k];
#pragma GCC unroll 5
      for (Index i = k + 1; i < 6; ++i) {
        const Floats ratio = row[i] * inverse_pivot;
        for (Index j = i; j < 6; ++j) factor[triangle_index(i, j)] -= ratio * row[j];
      }
      const Floats inverse_root = root(inverse_pivot);
      for (Index j = k; j < 6; ++j) {
        const Floats value = larger(row[j] * inverse_root, -kLargestEntry - Floats{});
        row[j] = value < kLargestEntry ? value : kLargestEntry - Floats{};
      }
    }
#pragma GCC unroll 11
    for (Index word = 0; word < kWords; ++word) {
      const Words lower = (fixed_point(factor[2 * word]) + 0x8000U) >> 16U;
      // The whole word is read as the upper entry, so that is rounded with the lower one in place.
      const Words upper = word + 1 < kWords ? fixed_point(factor[(2 * word) + 1]) + 0x8000U - lower
                                            : (largest > kTiny ? scale : Words{});
      words_[word] = (upper & kUpperHalf) | lower;
    }
  }

  template <typename Write>
  DMNKIT_INLINE Floats multiply(const Floats* strain, const Write& write) const {
    const Floats scale = __builtin_bit_cast(Floats, words_[kWords - 1] & kUpperHalf) * 0x1p-62F;
    Floats stress[6];
    Floats work{};
#pragma GCC unroll 6
    for (Index i = 0; i < 6; ++i) {
      Floats row[6];
      Floats product{};
#pragma GCC unroll 6
      for (Index j = i; j < 6; ++j) {
        const Index entry = triangle_index(i, j);
        const Words word = entry % 2 == 0 ? words_[entry / 2] << 16U : words_[entry / 2];
        row[j] = __builtin_convertvector(__builtin_bit_cast(Integers, word), Floats);
        product = j == i ? row[j] * strain[j] : product + (row[j] * strain[j]);
      }
      const Floats scaled = product * scale;
      work += scaled * product;
#pragma GCC unroll 6
      for (Index j = i; j < 6; ++j)
        stress[j] = i == 0 ? row[j] * scaled : stress[j] + (row[j] * scaled);
      write(i, stress[i]);
    }
    return work;
  }

 private:
  using Words = std::uint32_t __attribute__((vector_size(sizeof(Vec))));
  using Integers = std::int32_t __attribute__((vector_size(sizeof(Vec))));
  static constexpr Index kFloats = sizeof(Floats) / sizeof(float);
  static constexpr Index kWords = 11;
  static constexpr std::uint32_t kUpperHalf = 0xffff0000U;
  static constexpr float kTiny = 1e-30F;
  static constexpr float kSmallestPivot = 1e-7F;
  static constexpr float kLargestEntry = 0.999F;

  static DMNKIT_INLINE Floats larger(Floats a, Floats b) { return a > b ? a : b; }
  static DMNKIT_INLINE Floats root(Floats value) {
#if DMNKIT_LANES == 4
    return _mm256_sqrt_ps(value);
#else
    for (Index lane = 0; lane < kFloats; ++lane) value[lane] = __builtin_sqrtf(value[lane]);
    return value;
#endif
  }
  static DMNKIT_INLINE Words fixed_point(Floats value) {
    return __builtin_bit_cast(Words, __builtin_convertvector(value * 0x1p31F, Integers));
  }

  Words words_[kWords];
};

}  // namespace dmnkit::DMNKIT_ISA
