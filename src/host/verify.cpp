// Matcher's geometric verification.
#include "host/verify.hpp"

#include "cpu/ransac.hpp"
#include "cudasift/limits.hpp"
#include "host/columns.hpp"
#include "host/matcher_state.hpp"
#include "host/validate.hpp"

namespace cudasift {

using detail::Access;
using detail::Table;

namespace {

Geometry Run(detail::MatchBackend& backend, detail::TablePool& pool, std::shared_ptr<Table> input,
             const math::PointPairs& points, Model model, const RansacOptions& options) {
  auto table = pool.Acquire(detail::GeometryShape(points.capacity));
  table->inputs = {std::move(input)};
  backend.Verify({points, model, options, table.get()});
  return Access::Wrap<Geometry>(std::move(table));
}

}  // namespace

void detail::VerifyOnCpu(const VerifyJob& job, int threads) {
  cpu::Ransac(job.points, job.model, job.options, threads, GeometryArraysOf(*job.out));
}

Geometry Matcher::Verify(const Matches& matches, Model model, const RansacOptions& options) {
  const std::shared_ptr<Table>& table = Access::TableOf(matches);
  const auto& [a, b] = table->inputs;
  if (a && table->GetDevice().Index() == state_->device.Index()) {
    const math::PointPairs points{
        a->Resident<float>(detail::kKeypoints), b->Resident<float>(detail::kKeypoints),
        sizeof(Keypoint) / sizeof(float),       table->Resident<cudasift::Match>(detail::kPairs),
        &table->Summaries().resident->rows,     table->MostRows()};
    return Run(*state_->backend, state_->pool, table, points, model, detail::Checked(options, model));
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
  return Run(*state_->backend, state_->pool, std::move(table), points, model, checked);
}

}  // namespace cudasift
