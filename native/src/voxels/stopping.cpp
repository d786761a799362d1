#include "voxels/stopping.h"

#include <limits>

namespace dmnkit::voxels {

// The energy of the error is the sum of all gains still to come (Hestenes and Stiefel). It is
// extrapolated from the last two windows of gains. They grow with the iteration count, to bridge
// the plateaus of high contrasts. The margin covers the early, slower than geometric, decay.
double remaining_energy(const double* gains, Index count) {
  constexpr double kUnknown = std::numeric_limits<double>::infinity();
  constexpr double kMargin = 2.5;
  constexpr double kFastestDecay = 0.2;
  const Index window = 2 + (count / 8);
  if (count < 2 * window) return kUnknown;
  double recent = 0.0;
  double earlier = 0.0;
  for (Index i = count - window; i < count; ++i) {
    recent += gains[i];
    earlier += gains[i - window];
  }
  if (recent >= earlier) return kUnknown;
  const double decay = recent > kFastestDecay * earlier ? recent / earlier : kFastestDecay;
  return kMargin * recent * decay / (1.0 - decay);
}

}  // namespace dmnkit::voxels
