#include "voxels/tangent_field.h"

namespace dmnkit::DMNKIT_ISA {
namespace {

constexpr unsigned kHashBits = 14;

void round_into(RoundedTangent& target, const ExactTangent& tangent) {
  target.assign(reinterpret_cast<const RoundedTangent::Floats*>(tangent.entries));
}

std::size_t hash(const ExactTangent& tangent) {
  const Vec sample = tangent.entries[0] + tangent.entries[kTriangle - 1];
  std::uint64_t words[kLanes];
  std::memcpy(words, &sample, sizeof words);
  std::uint64_t result = 0;
  for (const std::uint64_t word : words)
    result = (result ^ (result >> 32U) ^ word) * 0x9e3779b97f4a7c15U;
  return result >> (64 - kHashBits);
}

bool equal(const ExactTangent& a, const ExactTangent& b) {
  VecMask differs{};
  for (Index i = 0; i < kTriangle; ++i) differs |= a.entries[i] != b.entries[i];
  return !any_lane(differs);
}

}  // namespace

TangentField::TangentField(const Grid& grid, bool constant)
    : constant_(constant),
      plane_(grid.plane()),
      entries_((grid.nx * grid.plane()) + kLookAhead),
      latest_(constant ? 1U << kHashBits : 0) {
  const Index count = grid.nx * grid.plane();
  if (constant) {
    // Pages that are never written take no memory.
    exact_.reserve(count);
    rounded_.reserve(kRounds ? count : 0);
    return;
  }
  exact_.resize(kRounds ? 0 : count);
  rounded_.resize(kRounds ? count : 0);
  for (Index i = 0; i < count; ++i) entries_[i] = static_cast<std::uint32_t>(i);
}

std::uint32_t TangentField::share(const ExactTangent& tangent) {
  std::uint32_t& entry = latest_[hash(tangent)];
  if (exact_.empty() || !equal(exact_[entry], tangent)) {
    entry = static_cast<std::uint32_t>(exact_.size());
    if (orthotropic_.size() == exact_.size() && !orthotropic_.emplace_back().assign(tangent)) {
      orthotropic_.clear();
    }
    exact_.push_back(tangent);
    if (kRounds) round_into(rounded_.emplace_back(), tangent);
  }
  return entry;
}

void TangentField::take(Index x) {
  std::size_t place = x * plane_.size();
  for (const ExactTangent& tangent : plane_) {
    if (constant_) {
      entries_[place] = share(tangent);
    } else if (kRounds) {
      round_into(rounded_[place], tangent);
    } else {
      exact_[place] = tangent;
    }
    ++place;
  }
}

}  // namespace dmnkit::DMNKIT_ISA
