#include "cudasift/matcher.hpp"

#include "cudasift/limits.hpp"
#include "host/backend.hpp"
#include "host/columns.hpp"
#include "host/validate.hpp"

namespace cudasift {

using detail::Access;
using detail::Table;

struct Matcher::State {
  explicit State(Device where)
      : device(where),
        backend(where.IsGpu() ? gpu::MakeMatcher(where) : detail::MakeCpuMatcher(where)),
        pool(where) {}

  [[nodiscard]] std::shared_ptr<Table> Local(const Features& features) const {
    if (!features.HasDescriptors() && features.Size() > 0) {
      detail::Reject("features without byte descriptors cannot be matched");
    }
    return Access::TableOf(features.To(device));
  }

  Matches Match(const Features& first, const Features& second, const math::MatchRule& rule,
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

  Geometry Verify(std::shared_ptr<Table> input, const math::PointPairs& points, Model model,
                  const RansacOptions& options) {
    auto table = pool.Acquire(detail::GeometryShape(points.capacity));
    table->inputs = {std::move(input)};
    backend->Verify(points, model, options, *table);
    return Access::Wrap<Geometry>(std::move(table));
  }

  Device device;
  std::unique_ptr<detail::MatchBackend> backend;
  detail::TablePool pool;
};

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

Geometry Matcher::Verify(const Matches& matches, Model model, const RansacOptions& options) {
  const std::shared_ptr<Table>& table = Access::TableOf(matches);
  const auto& [a, b] = table->inputs;
  if (a && table->GetDevice().Index() == state_->device.Index()) {
    const math::PointPairs points{
        a->Resident<float>(detail::kKeypoints), b->Resident<float>(detail::kKeypoints),
        sizeof(Keypoint) / sizeof(float),       table->Resident<cudasift::Match>(detail::kPairs),
        &table->Summaries().resident->rows,     table->MostRows()};
    return state_->Verify(table, points, model, detail::Checked(options, model));
  }
  std::vector<float> a_xy;
  std::vector<float> b_xy;
  for (int i = 0; i < matches.Size(); ++i) {
    const Keypoint& from = a->Host<Keypoint>(detail::kKeypoints)[matches.Pairs()[i].a];
    const Keypoint& to = b->Host<Keypoint>(detail::kKeypoints)[matches.Pairs()[i].b];
    a_xy.insert(a_xy.end(), {from.x, from.y});
    b_xy.insert(b_xy.end(), {to.x, to.y});
  }
  return Verify(a_xy.data(), b_xy.data(), matches.Size(), model, options);
}

Geometry Matcher::Verify(const float* a_xy, const float* b_xy, int count, Model model,
                         const RansacOptions& options) {
  const RansacOptions checked = detail::Checked(options, model);
  detail::RequireCount("the number of points", count, kMaxFeatures);
  if (count > 0 && (a_xy == nullptr || b_xy == nullptr)) detail::Reject("the points are null");
  auto table = state_->pool.Acquire(detail::PointShape(count));
  table->Fill(count, {a_xy, b_xy}, GetStream());
  const math::PointPairs points{table->Resident<float>(detail::kPointsA),
                                table->Resident<float>(detail::kPointsB),
                                2,
                                nullptr,
                                nullptr,
                                count};
  return state_->Verify(std::move(table), points, model, checked);
}

void Matcher::SetStream(Stream stream) { state_->backend->SetStream(stream); }
Stream Matcher::GetStream() const { return state_->backend->GetStream(); }
Device Matcher::GetDevice() const { return state_->device; }

}  // namespace cudasift
