// Discrete Fourier transforms of lines, one in each vector lane, in place and of any length.
#pragma once

#include "voxels/lanes.h"

namespace dmnkit::DMNKIT_ISA {

inline constexpr double kTwoPi = 6.283185307179586;

// Copied member by member. GCC copies a plain struct in half vectors, which stalls the next load.
// NOLINTNEXTLINE(cppcoreguidelines-special-member-functions)
struct Complex {
  Complex() = default;
  DMNKIT_INLINE Complex(Vec real, Vec imaginary) : re(real), im(imaginary) {}
  // NOLINTBEGIN(modernize-use-equals-default)
  DMNKIT_INLINE Complex(const Complex& other) : re(other.re), im(other.im) {}
  DMNKIT_INLINE Complex& operator=(const Complex& other) {
    re = other.re;
    im = other.im;
    return *this;
  }
  // NOLINTEND(modernize-use-equals-default)

  Vec re;
  Vec im;
};

DMNKIT_INLINE Complex operator+(const Complex& a, const Complex& b) {
  return {a.re + b.re, a.im + b.im};
}
DMNKIT_INLINE Complex operator-(const Complex& a, const Complex& b) {
  return {a.re - b.re, a.im - b.im};
}
DMNKIT_INLINE Complex operator*(const Complex& a, Real b) { return {a.re * b, a.im * b}; }
DMNKIT_INLINE Complex operator*(const Complex& a, Vec b) { return {a.re * b, a.im * b}; }

struct Twiddle {
  Real cosine;
  Real sine;
};

// Transforms only compute, and the loops between them mostly wait on memory. So a transform's first
// two stages each prefetch a block of its own size that the caller reads next, if one is given.
using Upcoming = std::array<const void*, 2>;

// The forward transform leaves its output in digit-reversed order and the backward one starts from
// that order, so nothing is ever sorted. Neither scales. The values are indexed [position][line].
class LineTransform {
 public:
  explicit LineTransform(Index length, Index lines = 1);

  void forward(Complex* line, const Upcoming& upcoming = {});
  void backward(Complex* line, const Upcoming& upcoming = {});
  [[nodiscard]] Index position(Index frequency) const { return positions_[frequency]; }

 private:
  struct Stage {
    Index radix;
    Index span;               // between the inputs of one butterfly
    Buffer<Twiddle> factors;  // [offset within the span][output - 1]
    Buffer<Twiddle> roots;    // of unity, of the radix's order
  };

  template <bool kForward>
  void run(const Stage& stage, Complex* line, const void* upcoming);

  Index length_;
  Index lines_;
  Buffer<Stage> stages_;
  Buffer<Index> positions_;
  Buffer<Complex> work_;
};

}  // namespace dmnkit::DMNKIT_ISA
