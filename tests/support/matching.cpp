#include "support/matching.hpp"

#include <algorithm>
#include <cmath>

namespace support {
namespace {

using cudasift::kDescriptorSize;
using cudasift::MatchOptions;

int Dot(const Descriptor& a, const Descriptor& b) {
  int sum = 0;
  for (int i = 0; i < kDescriptorSize; ++i) sum += a[i] * b[i];
  return sum;
}

// `near` is each candidate's squared distance and index. Returns the one that passes, or -1.
int ByDistance(const Pairs& near, const MatchOptions& options) {
  const auto [best, index] = near[0];
  if (options.max_distance > 0 && best > std::pow(512.0 * options.max_distance, 2)) return -1;
  return options.ratio == 0 || near.size() == 1 || best < std::pow(options.ratio, 2) * near[1].first ? index
                                                                                                     : -1;
}

// The same from negated dot products, in the float arithmetic of COLMAP's brute-force matcher.
int ByAngle(const Pairs& near, const MatchOptions& options) {
  const auto angle = [](int negated) {
    return std::acos(std::min(static_cast<float>(-negated) / 0x1p18F, 1.0F));
  };
  const auto [best, index] = near[0];
  if (best == 0 || (options.max_distance > 0 && angle(best) > options.max_distance)) return -1;
  return options.ratio == 0 || angle(best) < options.ratio * angle(near.size() > 1 ? near[1].first : 0)
             ? index
             : -1;
}

int OneWay(const Descriptor& query, const Set& targets, const MatchOptions& options,
           const std::function<bool(int)>& allowed) {
  const bool angle = options.metric == cudasift::Metric::kAngle;
  Pairs near;
  for (int j = 0; j < static_cast<int>(targets.size()); ++j) {
    if (allowed(j)) near.emplace_back(angle ? -Dot(query, targets[j]) : Squared(query, targets[j]), j);
  }
  if (near.empty()) return -1;
  std::partial_sort(near.begin(), near.begin() + (near.size() > 1 ? 2 : 1), near.end());
  return angle ? ByAngle(near, options) : ByDistance(near, options);
}

}  // namespace

Set RandomSet(int count, Random& random, int levels) {
  Set set(count);
  for (Descriptor& descriptor : set) {
    for (std::uint8_t& value : descriptor) value = random.Byte() % levels;
  }
  return set;
}

Set NoisyCopies(const Set& set, int count, Random& random) {
  Set copies(count);
  for (Descriptor& copy : copies) {
    copy = set[random.Int(0, static_cast<int>(set.size()) - 1)];
    const int noise = random.Int(0, 50);
    for (std::uint8_t& value : copy) value = std::clamp(value + random.Int(-noise, noise), 0, 255);
    const double gain = 512 / std::sqrt(Dot(copy, copy));
    for (std::uint8_t& value : copy) value = std::lround(value * gain);
  }
  return copies;
}

cudasift::Features Upload(const Set& set, const cudasift::Keypoint* points) {
  return {TestDevice(), static_cast<int>(set.size()), points, set.empty() ? nullptr : set[0].data()};
}

int Squared(const Descriptor& a, const Descriptor& b) {
  int sum = 0;
  for (int i = 0; i < kDescriptorSize; ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

Pairs BruteForce(const Set& a, const Set& b, const MatchOptions& options, const Allowed& allowed) {
  MatchOptions back = options;
  if (!options.two_way_ratio) back.ratio = 0;
  Pairs pairs;
  for (int i = 0; i < static_cast<int>(a.size()); ++i) {
    const int j = OneWay(a[i], b, options, [&](int k) { return !allowed || allowed(i, k); });
    if (j < 0) continue;
    const bool mutual = options.mutual || options.two_way_ratio;
    if (!mutual || OneWay(b[j], a, back, [&](int k) { return !allowed || allowed(k, j); }) == i)
      pairs.emplace_back(i, j);
  }
  return pairs;
}

Pairs PairsOf(const cudasift::Matches& matches) {
  Pairs pairs(matches.Size());
  for (int i = 0; i < matches.Size(); ++i) pairs[i] = {matches.Pairs()[i].a, matches.Pairs()[i].b};
  return pairs;
}

}  // namespace support
