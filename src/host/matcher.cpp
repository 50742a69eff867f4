#include "cudasift/matcher.hpp"

#include "cudasift/limits.hpp"
#include "host/columns.hpp"
#include "host/matcher_state.hpp"
#include "host/validate.hpp"

namespace cudasift {

using detail::Access;
using detail::Table;

std::shared_ptr<Table> Matcher::State::Local(const Features& features) const {
  if (!features.HasDescriptors() && features.Size() > 0) {
    detail::Reject("features without byte descriptors cannot be matched");
  }
  return Access::TableOf(features.To(device));
}

Matches Matcher::State::Match(const Features& first, const Features& second, const math::MatchRule& rule,
                              const math::Gate& gate) {
  auto a = Local(first);
  auto b = Local(second);
  const math::FeatureArrays rows = detail::FeatureArraysOf(*a, a->MostRows());
  const math::FeatureArrays columns = detail::FeatureArraysOf(*b, b->MostRows());
  auto table = pool.Acquire(detail::MatchShape(rows.capacity));
  table->inputs = {std::move(a), std::move(b)};
  backend->Match(rows, columns, rule, gate, *table);
  return Access::Wrap<Matches>(std::move(table));
}

Matcher::Matcher(Device device) : state_(std::make_unique<State>(device)) {}
Matcher::Matcher(Matcher&&) noexcept = default;
Matcher& Matcher::operator=(Matcher&&) noexcept = default;
Matcher::~Matcher() = default;

Matches Matcher::Match(const Features& a, const Features& b, const MatchOptions& options) {
  return state_->Match(a, b, detail::Checked(options), {});
}

std::vector<Matches> Matcher::Match(const std::vector<std::pair<Features, Features>>& pairs,
                                    const MatchOptions& options) {
  detail::RequireCount("the number of pairs", static_cast<std::ptrdiff_t>(pairs.size()), kMaxBatch);
  const math::MatchRule rule = detail::Checked(options);
  std::vector<Matches> matches;
  matches.reserve(pairs.size());
  for (const auto& [a, b] : pairs) matches.push_back(state_->Match(a, b, rule, {}));
  return matches;
}

Matches Matcher::MatchGuided(const Features& a, const Features& b, const Guide& guide,
                             const MatchOptions& options) {
  MatchOptions filled = options;
  if (filled.max_distance == 0) filled.max_distance = 0.7F;
  return state_->Match(a, b, detail::Checked(filled), detail::Checked(guide));
}

void Matcher::SetStream(Stream stream) { state_->backend->SetStream(stream); }
Stream Matcher::GetStream() const { return state_->backend->GetStream(); }
Device Matcher::GetDevice() const { return state_->device; }

}  // namespace cudasift
