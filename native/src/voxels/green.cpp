#include "voxels/green.h"

#include <cmath>

namespace dmnkit::DMNKIT_ISA {
namespace {

Complex difference_symbol(Index frequency, Index length) {
  const double angle = kTwoPi * static_cast<double>(frequency) / static_cast<double>(length);
  return {broadcast(std::cos(angle) - 1.0), broadcast(std::sin(angle))};
}

DMNKIT_INLINE Complex times(const Complex& a, const Complex& b) {
  return {(a.re * b.re) - (a.im * b.im), (a.re * b.im) + (a.im * b.re)};
}

DMNKIT_INLINE Complex conjugate(const Complex& a) { return {a.re, -a.im}; }
DMNKIT_INLINE Vec inner(const Complex& a, const Complex& b) {
  return (a.re * b.re) + (a.im * b.im);
}

DMNKIT_INLINE void transpose(const Complex* source, Complex* target) {
  for (Index part = 0; part < 2; ++part) {
    DMNKIT_ISA::transpose(reinterpret_cast<const Vec*>(source) + part,
                          reinterpret_cast<Vec*>(target) + part);
  }
}

}  // namespace

GreenOperator::GreenOperator(const Grid& grid)
    : grid_(grid),
      along_x_(grid.nx),
      along_y_(grid.ny),
      along_z_(grid.nz),
      line_stride_(round_up(grid.nx, kWidth) + 1),  // odd, to spread lines over the cache's sets
      spectrum_(((grid.ny / 2) + 1) * 3 * grid.row * line_stride_),
      work_(grid.ny + (3 * grid.row * kWidth)),
      symbols_x_(line_stride_ / kWidth),
      symbols_z_(grid.nz) {
  for (Index frequency = 0; frequency < grid.nx; ++frequency) {
    const Index position = along_x_.position(frequency);
    const Complex symbol = difference_symbol(frequency, grid.nx);
    symbols_x_[position / kWidth].re[position % kWidth] = symbol.re[0];
    symbols_x_[position / kWidth].im[position % kWidth] = symbol.im[0];
  }
  for (Index frequency = 0; frequency < grid.nz; ++frequency) {
    symbols_z_[along_z_.position(frequency)] = difference_symbol(frequency, grid.nz);
  }
}

// Two real planes are transformed along y as one complex plane, and then told apart by symmetry.
// That doubles the spectrum.
double GreenOperator::absorb(const Medium& medium, Field& residual, double step,
                             const Field& change) {
  const Index ny = grid_.ny;
  const Index columns = 3 * grid_.row;
  const Index plane = ny * columns;
  const Vec factor = broadcast(step);
  Complex* work = work_.data();
  for (Index x = 0; x < grid_.nx; x += 2) {
    const bool paired = x + 1 < grid_.nx;
    Vec* values = residual.data() + (x * plane);
    const Vec* changes = change.data() + (x * plane);
    for (Index i = 0, end = paired ? 2 * plane : plane; i < end; ++i) {
      values[i] += factor * changes[i];
    }
    for (Index column = 0; column < columns; ++column) {
      for (Index y = 0; y < ny; ++y) {
        const Vec* value = values + (y * columns) + column;
        work[y] = {*value, paired ? value[plane] : Vec{}};
      }
      along_y_.forward(work);
      Complex* out = line(0, column) + x;
      for (Index k = 0; 2 * k <= ny; ++k, out += columns * line_stride_) {
        const Complex a = work[along_y_.position(k)];
        const Complex b = work[along_y_.position(k == 0 ? 0 : ny - k)];
        __builtin_prefetch(out + 2, 1, 2);
        __builtin_prefetch(out + 3, 1, 2);
        out[0] = {a.re + b.re, a.im - b.im};
        out[1] = paired ? Complex{a.im + b.im, b.re - a.re} : Complex{};
      }
    }
  }
  double product = 0.0;
  for (Index k = 0; 2 * k <= ny; ++k) {
    const bool self_conjugate = k == 0 || 2 * k == ny;
    product += (self_conjugate ? 0.5 : 1.0) * filter_plane(medium, k);
  }
  return product;
}

// With k the symbols, G r = (r - coupling conj(k) (k . r) / |k|^2) / (shear |k|^2).
double GreenOperator::filter_plane(const Medium& medium, Index frequency_y) {
  const Index columns = 3 * grid_.row;
  const Index depth = grid_.row * kWidth;
  const Index nz = grid_.nz;
  const Vec scale = broadcast(0.5 / (medium.shear * grid_.voxels()));
  const Vec coupling = broadcast(1.0 - (medium.shear / (medium.bulk + (medium.shear * 4 / 3))));
  const Complex symbol_y = difference_symbol(frequency_y, grid_.ny);
  const Complex* symbols_z = symbols_z_.data();
  Complex* work = work_.data();
  double product = 0.0;

  for (Index column = 0; column < columns; ++column) along_x_.forward(line(frequency_y, column));
  for (Index x = 0; x < grid_.nx; x += kWidth) {
    for (Index column = 0; column < columns; ++column) {
      transpose(line(frequency_y, column) + x, work + (column * kWidth));
    }
    for (Index i = 0; i < 3; ++i) along_z_.forward(work + (i * depth));
    const Complex symbol_x = symbols_x_[x / kWidth];
    const Vec in_plane = inner(symbol_x, symbol_x) + inner(symbol_y, symbol_y);
    Vec partial{};
    for (Index z = 0; z < nz; ++z) {
      const Complex symbols[3] = {symbol_x, symbol_y, symbols_z[z]};
      const Vec norm = in_plane + inner(symbols[2], symbols[2]);
      const Vec inverse = norm > Vec{} ? broadcast(1.0) / norm : Vec{};
      const Complex along = (times(symbols[0], work[z]) + times(symbols[1], work[depth + z]) +
                             times(symbols[2], work[(2 * depth) + z])) *
                            (coupling * inverse);
      Vec energy{};
      for (Index i = 0; i < 3; ++i) {
        Complex& value = work[(i * depth) + z];
        const Complex image = (value - times(conjugate(symbols[i]), along)) * (scale * inverse);
        energy += inner(value, image);
        value = image;
      }
      partial += energy;
    }
    product += total(partial);
    for (Index i = 0; i < 3; ++i) {
      along_z_.backward(work + (i * depth));
      for (Index z = nz; z < depth; ++z) work[(i * depth) + z] = Complex{};
    }
    for (Index column = 0; column < columns; ++column) {
      transpose(work + (column * kWidth), line(frequency_y, column) + x);
    }
  }
  for (Index column = 0; column < columns; ++column) along_x_.backward(line(frequency_y, column));
  return product;
}

void GreenOperator::emit(Field& solution, double step, Field& direction, double memory) {
  const Index ny = grid_.ny;
  const Index columns = 3 * grid_.row;
  const Index plane = ny * columns;
  const Vec factor = broadcast(step);
  const Vec kept = broadcast(memory);
  Complex* work = work_.data();
  for (Index x = 0; x < grid_.nx; x += 2) {
    const bool paired = x + 1 < grid_.nx;
    Vec* solutions = solution.data() + (x * plane);
    Vec* directions = direction.data() + (x * plane);
    for (Index i = 0, end = paired ? 2 * plane : plane; i < end; ++i) {
      solutions[i] += factor * directions[i];
    }
    for (Index column = 0; column < columns; ++column) {
      const Complex* in = line(0, column) + x;
      for (Index k = 0; 2 * k <= ny; ++k, in += columns * line_stride_) {
        __builtin_prefetch(in + 2, 0, 2);
        __builtin_prefetch(in + 3, 0, 2);
        const Complex a = in[0];
        const Complex b = in[1];
        work[along_y_.position(k == 0 ? 0 : ny - k)] = {a.re + b.im, b.re - a.im};
        work[along_y_.position(k)] = {a.re - b.im, b.re + a.im};
      }
      along_y_.backward(work);
      for (Index y = 0; y < ny; ++y) {
        Vec* value = directions + (y * columns) + column;
        *value = (kept * *value) - work[y].re;
        if (paired) value[plane] = (kept * value[plane]) - work[y].im;
      }
    }
  }
}

}  // namespace dmnkit::DMNKIT_ISA
