// A block keeps one signature in its registers, a feature a thread, and takes a run of others past it.
#include "device/nearest_scan.cuh"
#include "device/similarity.hpp"
#include "math/signature.hpp"

namespace cudasift::device {
namespace {

constexpr int kThreads = math::kSignatureFeatures;
constexpr int kTiles = math::kSignatureFeatures / kTileColumns;  // of a signature
constexpr int kLongestRun = 16;

struct Job {
  Signatures voters;
  Signatures candidates;
  std::uint32_t* votes;
  int run;
};

template <bool kWgmma>
__global__ void __launch_bounds__(kThreads, 1) Vote(const __grid_constant__ Job job) {
  __shared__ ColumnTiles tiles;
  // The greatest weight for each feature of the candidate, below a stamp that outbids the earlier
  // candidates'.
  __shared__ unsigned greatest[math::kSignatureFeatures];
  const int first = static_cast<int>(blockIdx.y) * job.run;
  NearestScan<Keep::kBestTwo, kWgmma, kThreads> scan(tiles, job.candidates.descriptors, job.candidates.norms,
                                                     job.candidates.count * kThreads, first * kTiles,
                                                     min(first + job.run, job.candidates.count) * kTiles);
  scan.LoadRow(job.voters.descriptors, job.voters.norms,
               static_cast<int>(blockIdx.x * kThreads + threadIdx.x));
  scan.SetRatioBound(RatioBound(math::kVoteRatio));
  greatest[threadIdx.x] = 0;
  scan.Run([&](int tile) {
    if (tile % kTiles != kTiles - 1) return;
    const math::Neighbours found = scan.Finish();
    const unsigned weight = math::VoteWeight(found);
    if (weight == 0) return;
    // Each vote adds what it raises the greatest by. In any order, that sums to the greatest.
    const unsigned candidate = tile / kTiles;
    const unsigned stamp = candidate * math::kVoteUnit;
    const unsigned before = max(atomicMax(&greatest[found.index % kThreads], stamp + weight), stamp) - stamp;
    if (weight > before)
      atomicAdd(&job.votes[blockIdx.x * job.candidates.count + candidate], weight - before);
  });
}

}  // namespace

Kernel CountVotes(const Signatures& voters, const Signatures& candidates, std::uint32_t* votes,
                  const Hardware& hardware) {
  constexpr int kWaves = 16;  // so that the last one's idle multiprocessors matter little
  const int run =
      math::Clamp(voters.count * candidates.count / (kWaves * hardware.multiprocessors), 1, kLongestRun);
  return {"count votes", PrefersWgmma(hardware) ? Vote<true> : Vote<false>,
          dim3(voters.count, math::DivideUp(candidates.count, run)), kThreads,
          Job{voters, candidates, votes, run}};
}

}  // namespace cudasift::device
