// Matcher's geometric verification.
#include "geometry/verify.hpp"

#include <algorithm>
#include <cmath>

#include "cudasift/limits.hpp"
#include "geometry/camera.hpp"
#include "geometry/cpu_ransac.hpp"
#include "geometry/frame.hpp"
#include "geometry/models.hpp"
#include "host/columns.hpp"
#include "host/matcher_state.hpp"
#include "host/validate.hpp"
#include "threads.hpp"

namespace cudasift {
namespace {

using detail::Access;
using detail::Table;

RansacOptions Filled(RansacOptions options, Model model, Device device) {
  constexpr float kCpuConfidence = 0.999F;
  if (options.confidence == 0) options.confidence = device.IsGpu() ? 1 : kCpuConfidence;
  const bool known = math::WithEstimator(model, [&](auto tag) {
    if (options.threshold == 0) options.threshold = decltype(tag)::Type::kDefaultThreshold;
  });
  if (!known) detail::Reject("there is no model " + std::to_string(static_cast<int>(model)));
  return detail::Checked(options);
}

Model WithoutCameras(Model model) {
  if (model == Model::kEssential || model == Model::kAbsolutePose)
    detail::Reject("this model needs cameras: find a pose instead");
  return model;
}

void RequirePoints(const void* a, const void* b, int count) {
  detail::RequireCount("the number of points", count, kMaxFeatures);
  if (count > 0 && (a == nullptr || b == nullptr)) detail::Reject("the points are null");
}

// Collects the problems of one call, and hands them to the back end.
class Verification {
 public:
  template <class State>
  Verification(State& state, Model model, const RansacOptions& options)
      : device_(state.device),
        backend_(*state.backend),
        pool_(state.pool),
        job_{model, Filled(options, model, state.device), {}, {}, {}} {}

  Verification& Add(const Matches& matches) {
    AddPointsOf(matches);
    if (matches.Window().radius > 0) job_.problems.back().window = matches.Window();
    return *this;
  }

  Verification& Add(const float* a_xy, const float* b_xy, int count, bool mirrors) {
    RequirePoints(a_xy, b_xy, count);
    const auto table = pool_.Acquire(detail::PointShape(count));
    table->Fill(count, {a_xy, b_xy}, backend_.GetStream());
    return Add(table,
               {table->Resident<float>(detail::kPointsA), table->Resident<float>(detail::kPointsB), 2,
                nullptr, nullptr, count},
               mirrors);
  }

  // A transform's errors are measured in the second image, so the first can take that one's unit.
  Verification& Add(const double* a_xy, const double* b_xy, int count, bool mirrors) {
    RequirePoints(a_xy, b_xy, count);
    const bool epipolar = job_.model == Model::kFundamental || job_.model == Model::kEssential;
    const detail::Scatter of_b = detail::ScatterOf(b_xy, count, 2);
    const math::Frame a = detail::FrameOf(detail::ScatterOf(a_xy, count, 2), epipolar ? 0 : of_b.spread);
    const math::Frame b = detail::FrameOf(of_b, 0);
    std::vector<float> first(std::size_t{2} * count);
    std::vector<float> second(first.size());
    detail::PutInFrame(a, a_xy, count, 2, first.data(), 2);
    detail::PutInFrame(b, b_xy, count, 2, second.data(), 2);
    Add(first.data(), second.data(), count, mirrors);
    job_.problems.back().frames[0] = a;
    job_.problems.back().frames[1] = b;
    return *this;
  }

  // All images share one upload, in which a row is a point of the scene and then its pixel. Its table is a
  // batch's, so the host does not wait for it.
  Verification& Add(const std::vector<SceneMatches>& images) {
    constexpr int kRow = 5;
    constexpr int kMaxRows = 1 << 27;
    std::ptrdiff_t rows = 0;
    for (const SceneMatches& image : images) {
      RequirePoints(image.xy, image.xyz, image.count);
      rows += image.count;
    }
    detail::RequireCount("the number of points in the batch", rows, kMaxRows);
    const auto table =
        pool_.AcquireBatch({{detail::Roomy(static_cast<int>(rows)), {kRow * sizeof(float)}}})[0];
    const std::unique_ptr<float[]> values(new float[rows * kRow]);
    float* row = values.get();
    for (const SceneMatches& image : images) {
      const float* resident = table->Resident<float>(0) + (row - values.get());
      Add(table, {resident, resident + 3, kRow, nullptr, nullptr, image.count}, false)
          .SetCameras(image.camera, image.camera);
      const auto [median, spread] = detail::ScatterOf(image.xyz, image.count, 3);
      const math::Frame frame{{median[0], median[1], median[2]}, std::isnormal(spread) ? 1 / spread : 1};
      job_.problems.back().frames[0] = frame;
      detail::PutInFrame(frame, image.xyz, image.count, 3, row, kRow);
      for (std::ptrdiff_t i = 0; i < image.count; ++i, row += kRow) std::copy_n(image.xy + 2 * i, 2, row + 3);
    }
    table->Fill(static_cast<int>(rows), {values.get()}, backend_.GetStream());
    return *this;
  }

  // For the problem that was added last.
  Verification& SetCameras(const Camera& a, const Camera& b) {
    math::RansacProblem& problem = job_.problems.back();
    problem.lenses[0] = detail::LensOf(a, problem.frames[0].origin[0], problem.frames[0].origin[1]);
    problem.lenses[1] = detail::LensOf(b, problem.frames[1].origin[0], problem.frames[1].origin[1]);
    return *this;
  }

  std::vector<Geometry> Run() {
    if (job_.problems.empty()) return {};
    AcquireResults();
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      job_.results[i]->inputs = {std::move(inputs_[i])};
      job_.problems[i].out = detail::GeometryArraysOf(*job_.results[i]);
    }
    backend_.Verify(job_);
    std::vector<Geometry> results;
    results.reserve(job_.results.size());
    for (auto& table : job_.results) results.push_back(Access::Wrap<Geometry>(std::move(table)));
    return results;
  }

 private:
  Verification& AddPointsOf(const Matches& matches) {
    const std::shared_ptr<Table>& table = Access::TableOf(matches);
    const auto& [a, b] = table->inputs;
    if (a && table->GetDevice().Index() == device_.Index()) {
      return Add(table,
                 {a->Resident<float>(detail::kKeypoints), b->Resident<float>(detail::kKeypoints),
                  sizeof(Keypoint) / sizeof(float), table->Resident<Match>(detail::kPairs),
                  &table->Summaries().resident->rows, table->MaxRows()},
                 false);
    }
    std::vector<float> a_xy;
    std::vector<float> b_xy;
    for (int i = 0; i < matches.Size(); ++i) {
      const Keypoint& from = a->Host<Keypoint>(detail::kKeypoints)[matches.Pairs()[i].a];
      const Keypoint& to = b->Host<Keypoint>(detail::kKeypoints)[matches.Pairs()[i].b];
      a_xy.insert(a_xy.end(), {from.x, from.y});
      b_xy.insert(b_xy.end(), {to.x, to.y});
    }
    return Add(a_xy.data(), b_xy.data(), matches.Size(), false);
  }

  Verification& Add(std::shared_ptr<Table> input, const math::PointPairs& points, bool mirrors) {
    inputs_.push_back(std::move(input));
    job_.problems.push_back({points, {}, mirrors, job_.options.window, {{{}, 1}, {{}, 1}}, {}, nullptr});
    return *this;
  }

  void AcquireResults() {
    const auto count = static_cast<int>(job_.problems.size());
    if (count == 1) {
      job_.results.push_back(
          pool_.Acquire(detail::GeometryShape(detail::Roomy(job_.problems[0].points.capacity))));
      return;
    }
    std::vector<detail::TableShape> shapes;
    shapes.reserve(count + 1);
    for (const math::RansacProblem& problem : job_.problems) {
      shapes.push_back(detail::GeometryShape(std::max(problem.points.capacity, 1)));
    }
    if (device_.IsGpu()) shapes.push_back({count, {sizeof(math::RansacProblem)}});
    job_.results = pool_.AcquireBatch(shapes);
    if (device_.IsGpu()) job_.uploaded = job_.results.back();
    job_.results.resize(count);
  }

  Device device_;
  detail::MatchBackend& backend_;
  detail::TablePool& pool_;
  detail::VerifyJob job_;
  std::vector<std::shared_ptr<Table>> inputs_;
};

void RequireBatch(std::size_t pairs) {
  detail::RequireCount("the number of pairs", static_cast<std::ptrdiff_t>(pairs), kMaxBatch);
}

}  // namespace

// The threads share out the problems, or a lone problem's groups.
void detail::VerifyOnCpu(const VerifyJob& job, int threads) {
  const auto count = static_cast<int>(job.problems.size());
  ParallelFor(threads, count, [&](int i, int /*worker*/) {
    cpu::Ransac(job.problems[i], job.model, job.options, std::max(threads / count, 1));
  });
}

Geometry Matcher::Verify(const Matches& matches, Model model, const RansacOptions& options) {
  return Verification(*state_, WithoutCameras(model), options).Add(matches).Run()[0];
}

Geometry Matcher::Verify(const float* a_xy, const float* b_xy, int count, Model model,
                         const RansacOptions& options) {
  return Verification(*state_, WithoutCameras(model), options).Add(a_xy, b_xy, count, true).Run()[0];
}

Geometry Matcher::Verify(const double* a_xy, const double* b_xy, int count, Model model,
                         const RansacOptions& options) {
  return Verification(*state_, WithoutCameras(model), options).Add(a_xy, b_xy, count, true).Run()[0];
}

std::vector<Geometry> Matcher::Verify(const std::vector<Matches>& matches, Model model,
                                      const RansacOptions& options) {
  RequireBatch(matches.size());
  Verification verification(*state_, WithoutCameras(model), options);
  for (const Matches& one : matches) verification.Add(one);
  return verification.Run();
}

Geometry Matcher::FindPose(const Matches& matches, const Camera& a, const Camera& b,
                           const RansacOptions& options) {
  return Verification(*state_, Model::kEssential, options).Add(matches).SetCameras(a, b).Run()[0];
}

Geometry Matcher::FindPose(const float* a_xy, const float* b_xy, int count, const Camera& a, const Camera& b,
                           const RansacOptions& options) {
  return Verification(*state_, Model::kEssential, options)
      .Add(a_xy, b_xy, count, false)
      .SetCameras(a, b)
      .Run()[0];
}

Geometry Matcher::FindPose(const double* a_xy, const double* b_xy, int count, const Camera& a,
                           const Camera& b, const RansacOptions& options) {
  return Verification(*state_, Model::kEssential, options)
      .Add(a_xy, b_xy, count, false)
      .SetCameras(a, b)
      .Run()[0];
}

std::vector<Geometry> Matcher::FindPose(const std::vector<Matches>& matches,
                                        const std::vector<std::pair<Camera, Camera>>& cameras,
                                        const RansacOptions& options) {
  RequireBatch(matches.size());
  if (cameras.size() != matches.size()) detail::Reject("each set of matches needs its pair of cameras");
  Verification verification(*state_, Model::kEssential, options);
  for (std::size_t i = 0; i < matches.size(); ++i) {
    verification.Add(matches[i]).SetCameras(cameras[i].first, cameras[i].second);
  }
  return verification.Run();
}

Geometry Matcher::FindAbsolutePose(const float* xy, const double* xyz, int count, const Camera& camera,
                                   const RansacOptions& options) {
  return FindAbsolutePose({{xy, xyz, count, camera}}, options)[0];
}

std::vector<Geometry> Matcher::FindAbsolutePose(const std::vector<SceneMatches>& images,
                                                const RansacOptions& options) {
  RequireBatch(images.size());
  gpu::RefuseCapture(state_->device, GetStream(), "an absolute pose, whose points come from the host");
  return Verification(*state_, Model::kAbsolutePose, options).Add(images).Run();
}

}  // namespace cudasift
