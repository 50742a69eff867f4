#include "cpu/matcher.hpp"

#include <algorithm>
#include <vector>

#include "cpu/nearest.hpp"

namespace cudasift::cpu {
namespace {

DescriptorSet SetOf(const math::FeatureArrays& features) {
  const int count = features.capacity == 0 ? 0 : features.summary.resident->rows;
  return {count, features.descriptors, features.keypoints, nullptr};
}

}  // namespace

struct Matcher::State {
  explicit State(int threads) : search(threads) {}

  NearestSearch search;
  std::vector<Neighbours> forward;
  std::vector<int> chosen;  // the features of b that a match leads to, in rising order
  std::vector<Neighbours> backward;

  // Only the chosen look back.
  void SearchBackward(const DescriptorSet& a, const DescriptorSet& b, const math::MatchRule& rule,
                      const math::Gate& gate) {
    chosen.clear();
    for (const Neighbours& found : forward) {
      if (math::Passes(rule, found.best, found.second)) chosen.push_back(found.index);
    }
    std::sort(chosen.begin(), chosen.end());
    chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
    search.Run({static_cast<int>(chosen.size()), b.descriptors, b.keypoints, chosen.data()}, a, gate,
               Side::kSecond, backward);
  }

  [[nodiscard]] int NearestTo(int b) const {
    return backward[std::lower_bound(chosen.begin(), chosen.end(), b) - chosen.begin()].index;
  }
};

Matcher::Matcher(int threads) : state_(std::make_unique<State>(threads)) {}
Matcher::~Matcher() = default;

void Matcher::Match(const math::FeatureArrays& a, const math::FeatureArrays& b, const math::MatchRule& rule,
                    const math::Gate& gate, const math::MatchArrays& out) {
  const DescriptorSet first = SetOf(a);
  const DescriptorSet second = SetOf(b);
  state_->search.Run(first, second, gate, Side::kFirst, state_->forward);
  if (rule.mutual) state_->SearchBackward(first, second, rule, gate);

  int count = 0;
  for (int i = 0; i < first.count; ++i) {
    const Neighbours& found = state_->forward[i];
    if (!math::Passes(rule, found.best, found.second)) continue;
    if (rule.mutual && state_->NearestTo(found.index) != i) continue;
    out.pairs[count] = {i, found.index};
    out.distances[count++] = math::UnitDistance(found.best);
  }
  *out.summary.resident = {count, 0, {}};
}

}  // namespace cudasift::cpu
