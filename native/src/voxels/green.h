// The preconditioner: the Green operator of an isotropic medium on the staggered grid.
//
// It acts on the periodic part of a field. Its two halves take in the vector updates of conjugate
// gradients, so that each field passes through the cache once.
#pragma once

#include "voxels/fourier.h"
#include "voxels/grid.h"

namespace dmnkit::DMNKIT_ISA {

struct Medium {
  double bulk = 1.0;
  double shear = 1.0;
};

class GreenOperator {
 public:
  explicit GreenOperator(const Grid& grid);

  // residual += step * change. Then finds z = G residual, and returns residual . z.
  double absorb(const Medium& medium, Field& residual, double step, const Field& change);
  // solution += step * direction. Then direction = memory * direction - z.
  void emit(Field& solution, double step, Field& direction, double memory);

 private:
  double filter_plane(const Medium& medium, Index frequency_y);
  Complex* line(Index frequency_y, Index column) {
    return spectrum_.data() + (((frequency_y * 3 * grid_.row) + column) * line_stride_);
  }

  Grid grid_;
  LineTransform along_x_;
  LineTransform along_y_;
  LineTransform along_z_;
  Index line_stride_;
  Buffer<Complex> spectrum_;  // [frequency y, up to ny / 2][component][vector along z][x]
  Buffer<Complex> work_;
  // The symbols exp(i angle) - 1 of the forward differences, in the transforms' order.
  Buffer<Complex> symbols_x_;
  Buffer<Complex> symbols_z_;
};

}  // namespace dmnkit::DMNKIT_ISA
