// Any sequence of calls with arrays of the right sizes and any numbers in them.
#include <map>

#include "support.h"

namespace {

// Null for a missing instruction set, say, or for the sparse solver with an unsymmetric phase.
const dmnkit_model* choose_model(FuzzedDataProvider& input) {
  constexpr std::array<const char*, 5> kSolvers = {nullptr, "tree", "lapack", "sparse", ""};
  constexpr std::array<const char*, 6> kSets = {nullptr, "scalar", "baseline",
                                                "avx2",  "avx512", "%s"};
  const std::array choice = {input.ConsumeIntegralInRange(0, kModelCount - 1),
                             input.ConsumeIntegralInRange(0, 4), input.ConsumeIntegralInRange(0, 5),
                             input.ConsumeIntegralInRange(0, 1)};
  static auto& opened = *new std::map<std::array<int, 4>, dmnkit_model*>;
  dmnkit_model*& model = opened[choice];
  std::vector<char> message(input.ConsumeIntegralInRange(0, 40), 'x');
  if (model != nullptr) return model;
  const dmnkit_options options{kSolvers.at(choice[1]), kSets.at(choice[2]), choice[3]};
  model = dmnkit_open(model_path(choice[0]).c_str(), &options, message.data(), message.size());
  check(model != nullptr || choice[1] >= 3 || choice[2] >= 3, "a sound model opens");
  check(model != nullptr || message.empty() || std::count(message.begin(), message.end(), 0) == 1,
        "a message is terminated");
  return model;
}

Values features(FuzzedDataProvider& input, std::size_t count) {
  Values all;
  for (std::size_t point = 0; point < count; ++point) {
    const double along = input.ConsumeIntegral<std::uint8_t>() / 255.0;
    const double across = (1.0 - along) * input.ConsumeIntegral<std::uint8_t>() / 255.0;
    Values own = {along, across, 1.0 - along - across, number(input, 0.1), 0.0, 0.0, 0.0, 0.0};
    if (input.ConsumeBool()) own = {0.1, 0.7, 0.2, 0.0, 0.0, 0.0, number(input, 0.3), 0.0};
    damage(input, own, 1.0);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  FuzzedDataProvider input(data, size);
  const dmnkit_model* model = choose_model(input);
  const dmnkit_step empty{1, 0.0, {}, {}, {}, {}, {}, {}, {}, {}, {}};
  check(dmnkit_update(model, &empty).status == DMNKIT_FATAL, "missing arrays are refused");
  if (model == nullptr) return 0;
  if (const char* name = dmnkit_state_name(model, input.ConsumeIntegral<std::uint8_t>())) {
    check(*name != '\0', "a state's name is text");
  }
  const auto count = input.ConsumeIntegralInRange<std::size_t>(0, 2);
  const Values chosen = input.ConsumeBool() ? features(input, count) : Values{};
  Points points(model, count);
  for (int step = 0; step < 4 && input.remaining_bytes() > 0; ++step) {
    Values strain = points.strain;
    for (double& value : strain) value += number(input, 0.2);
    damage(input, points.state, 1.0);
    damage(input, points.strain, 1.0);
    const double time = time_step(input);
    const int threads = input.ConsumeBool() ? input.ConsumeIntegralInRange(-1, 4) : 1;
    points.advance(time, strain, chosen, input.ConsumeBool(), threads);
  }
  return 0;
}
