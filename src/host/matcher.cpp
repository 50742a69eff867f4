// Matcher's calls that match descriptors.
#include "cudasift/matcher.hpp"

#include <algorithm>
#include <unordered_map>

#include "cudasift/limits.hpp"
#include "host/columns.hpp"
#include "host/matcher_state.hpp"
#include "host/validate.hpp"

namespace cudasift {
namespace {

using detail::Access;
using detail::Table;

// So many pairs' matches share an allocation on a GPU, which lives while any of them does.
constexpr std::size_t kBatchPairs = 256;

// Matches are written with room for one a feature, since their number is not known yet. The CPU then packs a
// batch. On a GPU that takes a wait, so it begins once the caller holds this much of a matcher's results:
// enough for a batch of 8192 features each to run while another is read.
constexpr std::size_t kMaxUnpackedBytes = std::size_t{32} << 20U;

// Few rivals are left within a region, so the ratio test alone would pass too much.
math::MatchRule GuidedRule(MatchOptions options) {
  if (options.max_distance == 0) options.max_distance = 0.7F;
  return detail::Checked(options);
}

WindowSize WindowOf(const math::SearchRegion& region) {
  return {region.threshold, region.model == Model::kFundamental ? float{kMaxSide} : 2 * region.half_length};
}

}  // namespace

std::shared_ptr<Table> Matcher::State::Local(const Features& features) const {
  if (!features.HasDescriptors() && features.Size() > 0) {
    detail::Reject("features without byte descriptors cannot be matched");
  }
  return Access::TableOf(features.To(device));
}

detail::MatchJob Matcher::State::NewMatches(const Features& a, const Features& b, int each) {
  std::array inputs = {Local(a), Local(b)};
  const int rows = inputs[0]->MaxRows();
  return {std::move(inputs), rows, pool.Acquire(detail::MatchShape(rows * each))};
}

detail::MatchJob::MatchJob(std::array<std::shared_ptr<Table>, 2> inputs, int rows,
                           std::shared_ptr<Table> table)
    : arrays{FeatureArraysOf(*inputs[0], rows), FeatureArraysOf(*inputs[1], inputs[1]->MaxRows()),
             MatchArraysOf(*table)},
      out(std::move(table)) {
  out->inputs = std::move(inputs);
}

Matcher::Matcher(Device device) : state_(std::make_unique<State>(device)) {}
Matcher::Matcher(Matcher&&) noexcept = default;
Matcher& Matcher::operator=(Matcher&&) noexcept = default;
Matcher::~Matcher() = default;

Matches Matcher::Match(const Features& a, const Features& b, const MatchOptions& options) {
  const math::MatchRule rule = detail::Checked(options);
  detail::MatchJob job = state_->NewMatches(a, b);
  state_->backend->Match(&job, 1, rule);
  return Access::Wrap<Matches>(std::move(job.out));
}

std::vector<Matches> Matcher::Match(const std::vector<std::pair<Features, Features>>& pairs,
                                    const MatchOptions& options) {
  detail::RequireCount("the number of pairs", static_cast<std::ptrdiff_t>(pairs.size()), kMaxBatch);
  const math::MatchRule rule = detail::Checked(options);
  if (pairs.size() == 1 && state_->device.IsGpu()) return {Match(pairs[0].first, pairs[0].second, options)};
  std::unordered_map<const Table*, std::shared_ptr<Table>> copies;  // a set in many pairs is copied once
  const auto local = [&](const Features& features) {
    std::shared_ptr<Table>& copy = copies[Access::TableOf(features).get()];
    if (!copy) copy = state_->Local(features);
    return copy;
  };

  std::vector<Matches> matches;
  matches.reserve(pairs.size());
  for (std::size_t first = 0; first < pairs.size(); first += kBatchPairs) {
    std::vector<std::array<std::shared_ptr<Table>, 2>> inputs;
    std::vector<int> rows;
    std::vector<detail::TableShape> shapes;
    for (std::size_t i = first; i < std::min(first + kBatchPairs, pairs.size()); ++i) {
      inputs.push_back({local(pairs[i].first), local(pairs[i].second)});
      rows.push_back(inputs.back()[0]->MaxRows());
      shapes.push_back(detail::MatchShape(rows.back()));
      shapes.back().capacity = std::max(rows.back(), 1);  // the batch is rounded up as a whole
    }
    const bool pack = !state_->device.IsGpu() || (state_->pool.LentBytes() > kMaxUnpackedBytes &&
                                                  !gpu::IsCaptured(state_->device, GetStream()));
    std::vector<std::shared_ptr<Table>> tables = state_->pool.AcquireBatch(shapes);
    std::vector<detail::MatchJob> jobs;
    jobs.reserve(tables.size());
    for (std::size_t i = 0; i < tables.size(); ++i)
      jobs.emplace_back(std::move(inputs[i]), rows[i], tables[i]);
    state_->backend->Match(jobs.data(), static_cast<int>(jobs.size()), rule);
    if (pack) tables = detail::Packed(tables);
    for (std::shared_ptr<Table>& table : tables) matches.push_back(Access::Wrap<Matches>(std::move(table)));
  }
  return matches;
}

Matches Matcher::MatchGuided(const Features& a, const Features& b, const Guide& guide,
                             const MatchOptions& options) {
  const math::MatchRule rule = GuidedRule(options);
  const math::SearchRegion region = detail::Checked(guide);
  detail::MatchJob job = state_->NewMatches(a, b);
  job.out->window = WindowOf(region);
  state_->backend->MatchGuided(job, rule, region);
  return Access::Wrap<Matches>(std::move(job.out));
}

Matches Matcher::MatchNear(const Features& a, const Features& b, const SearchWindow& window,
                           const MatchOptions& options) {
  const math::MatchRule rule = GuidedRule(options);
  const math::SearchRegion region = detail::Checked(window);
  if (region.predicted_xy != nullptr) {
    gpu::RefuseCapture(state_->device, GetStream(), "predicted positions, which wait for their number");
    a.Wait();
  }
  detail::MatchJob job = state_->NewMatches(a, b);
  if (region.predicted_xy != nullptr) job.arrays.a.capacity = a.Size();  // a graph's features have more room
  job.out->window = WindowOf(region);
  state_->backend->MatchGuided(job, rule, region);
  return Access::Wrap<Matches>(std::move(job.out));
}

Matches Matcher::MatchKnn(const Features& a, const Features& b, int k) {
  detail::RequireRange("k", k, 1, INT32_MAX);
  detail::RequireCount("k", k, kMaxNeighbours);
  gpu::RefuseCapture(state_->device, GetStream(), "the k nearest, which wait for the numbers of features");
  k = std::min(k, b.Size());
  detail::RequireCount("the number of features times k", std::ptrdiff_t{a.Size()} * k, kMaxFeatures);
  if (k == 0) return Match(a, b);
  detail::MatchJob job = state_->NewMatches(a, b, k);
  state_->backend->MatchKnn(job, k);
  return Access::Wrap<Matches>(std::move(job.out));
}

void Matcher::SetStream(Stream stream) { state_->backend->SetStream(stream); }
Stream Matcher::GetStream() const { return state_->backend->GetStream(); }
Device Matcher::GetDevice() const { return state_->device; }

}  // namespace cudasift
