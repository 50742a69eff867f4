#include "cpu/top_k.hpp"

#include <algorithm>

#include "cpu/buffer.hpp"

namespace cudasift::cpu {
namespace {

constexpr auto kInOrder = [](const math::Candidate& a, const math::Candidate& b) {
  return math::Precedes(a, b);
};

}  // namespace

void TopK::Reset(const Options& options, int width, int height) {
  kept_.clear();
  k_ = math::FeaturesToDescribe(options);
  prune_at_ = 2 * k_;
  floor_ = 0;
  grid_ = math::MakeSpreadGrid(options.max_features, width, height);
  cell_ranks_.assign(options.spread ? grid_.columns * grid_.rows : 0, 0);
}

void TopK::Add(const math::Candidate* candidates, int count) {
  const std::lock_guard lock(mutex_);
  for (int i = 0; i < count; ++i) {
    const math::Candidate& candidate = candidates[i];
    if (!cell_ranks_.empty()) {
      float& greatest = cell_ranks_[math::SpreadCell(grid_, candidate.x, candidate.y)];
      greatest = std::max(greatest, candidate.rank);
    }
    if (candidate.rank >= floor_ || LeadsItsCell(candidate)) kept_.push_back(candidate);
    if (kept_.size() >= prune_at_) Prune();
  }
}

const std::vector<math::Candidate>& TopK::Finish() {
  for (math::Candidate& candidate : kept_) {
    if (LeadsItsCell(candidate)) candidate.rank *= math::kSpreadBoost;
  }
  cell_ranks_.clear();
  if (kept_.size() > k_) Prune();
  std::sort(kept_.begin(), kept_.end(), kInOrder);
  return kept_;
}

std::size_t TopK::Bytes() const { return BytesOf(kept_, cell_ranks_); }

bool TopK::LeadsItsCell(const math::Candidate& candidate) const {
  return !cell_ranks_.empty() &&
         candidate.rank == cell_ranks_[math::SpreadCell(grid_, candidate.x, candidate.y)];
}

// Ranks only ever rise, and only those of the cells' leaders. So any other that is outside the top K stays
// so.
void TopK::Prune() {
  const auto last = kept_.begin() + static_cast<std::ptrdiff_t>(k_ - 1);
  std::nth_element(kept_.begin(), last, kept_.end(), kInOrder);
  floor_ = last->rank;
  const auto is_led = [&](const math::Candidate& candidate) { return !LeadsItsCell(candidate); };
  kept_.erase(std::remove_if(last + 1, kept_.end(), is_led), kept_.end());
  prune_at_ = 2 * kept_.size();
}

}  // namespace cudasift::cpu
