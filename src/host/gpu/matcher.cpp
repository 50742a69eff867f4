// Matching and verification on a GPU.
#include <algorithm>
#include <array>

#include "geometry/gpu/verifier.hpp"
#include "geometry/verify.hpp"
#include "host/backend.hpp"
#include "host/gpu/match_queue.hpp"
#include "host/gpu/table.hpp"
#include "host/gpu/work_stream.hpp"

namespace cudasift::gpu {
namespace {

class GpuMatcher final : public detail::MatchBackend {
 public:
  explicit GpuMatcher(int index) : index_(index), hardware_(device::QueryHardware()), queue_(hardware_) {}

  void Match(const detail::MatchJob* jobs, int count, const math::MatchRule& rule) override {
    Produce(jobs, count, [&](const Capture& capture) {
      std::array<math::PairArrays, device::kLaunchPairs> pairs{};
      for (int first = 0; first < count; first += device::kLaunchPairs) {
        const int members = std::min(count - first, device::kLaunchPairs);
        for (int i = 0; i < members; ++i) pairs.at(i) = jobs[first + i].arrays;
        Queue(capture).Match(pairs.data(), members, rule, stream_.Get());
      }
    });
  }

  void MatchGuided(const detail::MatchJob& job, const math::MatchRule& rule,
                   const math::SearchRegion& region) override {
    Produce(&job, 1, [&](const Capture& capture) {
      Queue(capture).MatchGuided(job.arrays, rule, region, stream_.Get());
    });
  }

  void MatchKnn(const detail::MatchJob& job, int k) override {
    Produce(&job, 1, [&](const Capture& capture) { Queue(capture).MatchKnn(job.arrays, k, stream_.Get()); });
  }

  void Verify(const detail::VerifyJob& job) override {
    const OnDevice here(index_);
    stream_.Queue([&](const Capture& capture) {
      for (const auto& result : job.results) capture.Keep(result->inputs[0]);  // a slice, with its features
      capture.OwnOrNew(verifier_).Queue(job, hardware_, stream_.Get());
    });
  }

  void SetStream(Stream stream) override {
    const OnDevice here(index_);
    stream_.Set(stream);
  }
  [[nodiscard]] Stream GetStream() const override { return stream_.Get(); }

 private:
  MatchQueue& Queue(const Capture& capture) { return capture.OwnOrNew(queue_, hardware_); }

  template <class Work>
  void Produce(const detail::MatchJob* jobs, int count, const Work& work) {
    const OnDevice here(index_);
    GpuTable& table = GpuTable::Of(*jobs->out);  // a batch has one
    stream_.Queue([&](const Capture& capture) {
      for (int i = 0; i < count; ++i) {
        for (const auto& input : jobs[i].out->inputs) input->OrderBefore(stream_.Get());
      }
      if (&table == jobs->out.get()) table.AwaitCount();
      work(capture);
      table.MarkQueued(stream_.Get());
    });
  }

  int index_;
  device::Hardware hardware_;
  WorkStream stream_;
  MatchQueue queue_;
  Verifier verifier_;
};

}  // namespace

std::unique_ptr<detail::MatchBackend> MakeMatcher(Device device) {
  const OnDevice here(device.Index());
  return std::make_unique<GpuMatcher>(device.Index());
}

}  // namespace cudasift::gpu
