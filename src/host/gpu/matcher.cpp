// Matching and verification on a GPU.
#include "device/match.hpp"
#include "host/backend.hpp"
#include "host/columns.hpp"
#include "host/gpu/table.hpp"
#include "host/gpu/verifier.hpp"

namespace cudasift::gpu {
namespace {

using device::Stamped;

// Counts vary from pair to pair, so scratch memory grows in steps.
std::size_t Roomy(std::size_t bytes) { return math::RoundUp<std::size_t>(bytes + 1, 1 << 20); }

class GpuMatcher final : public detail::MatchBackend {
 public:
  explicit GpuMatcher(int index) : index_(index), hardware_(device::QueryHardware()) {}

  void Match(const math::FeatureArrays& a, const math::FeatureArrays& b, const math::MatchRule& rule,
             const math::Gate& gate, detail::Table& out) override {
    Produce(out, [&] {
      device::Search search(a, b, hardware_);
      scratch_.Reserve(Roomy(search.NeighbourCount() * sizeof(device::Neighbours)));
      search.neighbours = reinterpret_cast<device::Neighbours*>(scratch_.Data());
      search.stamped = NextStamp(search.WordCount());
      GpuTable::Of(out).AwaitCount();
      device::FindNeighbours(search, rule.mutual, gate).Launch(stream_.Get());
      device::ChooseMatches(search, rule, detail::MatchArraysOf(out))
          .Launch(stream_.Get(), hardware_.starts_early);
    });
  }

  void Verify(const detail::VerifyJob& job) override {
    const OnDevice here(index_);
    stream_.Queue([&] { verifier_.Queue(job, hardware_, stream_.Get()); });
  }

  void SetStream(Stream stream) override {
    const OnDevice here(index_);
    stream_.Set(stream);
  }
  [[nodiscard]] Stream GetStream() const override { return stream_.Get(); }

 private:
  template <class Work>
  void Produce(detail::Table& out, const Work& work) {
    const OnDevice here(index_);
    stream_.Queue([&] {
      for (const auto& input : out.inputs) {
        if (input) input->OrderBefore(stream_.Get());
      }
      work();
      GpuTable::Of(out).MarkQueued(stream_.Get());
    });
  }

  Stamped NextStamp(std::size_t words) {
    if (words_.Reserve(Roomy(words * sizeof *Stamped().words))) stamp_ = 0;
    if (stamp_ == 0) {
      CUDASIFT_CHECK(cudaMemsetAsync(words_.Data(), 0xff, words_.Bytes(), stream_.Get()));
      stamp_ = Stamped::kBlank;
    }
    return {reinterpret_cast<unsigned long long*>(words_.Data()), --stamp_};
  }

  int index_;
  device::Hardware hardware_;
  WorkStream stream_;
  Buffer scratch_;
  Buffer words_;
  unsigned stamp_ = 0;
  Verifier verifier_;
};

}  // namespace

std::unique_ptr<detail::MatchBackend> MakeMatcher(Device device) {
  const OnDevice here(device.Index());
  return std::make_unique<GpuMatcher>(device.Index());
}

}  // namespace cudasift::gpu
