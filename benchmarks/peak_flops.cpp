// Prints the most floating-point operations that one core does in a second of processor time, from
// independent chains of fused multiply-adds. Compile with -O2 -march=native.
#include <algorithm>
#include <cstdio>
#include <ctime>

namespace {

constexpr int kLanes = __BIGGEST_ALIGNMENT__ / sizeof(double);
using Pack = double __attribute__((vector_size(kLanes * sizeof(double))));
constexpr int kChains = 12;
constexpr int kRounds = 5'000'000;

double measure(double factor) {
  Pack chains[kChains];
  for (int k = 0; k < kChains; ++k) chains[k] = Pack{} + static_cast<double>(k);
  const std::clock_t start = std::clock();
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
    for (Pack& chain : chains) chain = (chain * factor) + 1.0;
  }
  Pack total{};
  for (const Pack& chain : chains) total += chain;
  [[maybe_unused]] const volatile Pack kept = total;
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  return 2.0 * kLanes * kChains * kRounds / seconds;
}

}  // namespace

int main() {
  const volatile double factor = 0.5;
  double peak = 0.0;
  for (int repeat = 0; repeat < 20; ++repeat) peak = std::max(peak, measure(factor));
  std::printf("%g\n", peak);
  return 0;
}
