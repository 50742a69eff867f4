// Options::distinctive: the trial's features -> the keypoints of the best by math::DistinctiveRank.
#include "device/stages.hpp"
#include "device/warp.cuh"

namespace cudasift::device {
namespace {

constexpr int kThreads = 256;

struct Job {
  const ImageJob* image;
  Trial trial;
  Search search;
  int budget;
};

// A thread owns a feature. Its nearest neighbour is itself.
__global__ void __launch_bounds__(kThreads) RankAgain(const __grid_constant__ Job job) {
  FollowPreviousKernel();
  const int row = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  if (row >= job.trial.features.summary.resident->rows) return;
  float& rank = job.trial.features.keypoints[row].rank;
  job.trial.ranks[row] = rank = math::DistinctiveRank(rank, job.search.found.Of(row).second);
}

// A warp owns a feature, and counts those that come before it. That is less work than their search was.
__global__ void __launch_bounds__(kThreads) KeepBest(const __grid_constant__ Job job) {
  FollowPreviousKernel();
  const math::FeatureArrays& out = job.image->out;
  const int count = job.trial.features.summary.resident->rows;
  const int row = static_cast<int>((blockIdx.x * kThreads + threadIdx.x) / kWarp);
  if (row == 0 && Lane() == 0) WriteCount(out.summary, min(count, job.budget));
  if (row >= count) return;
  const float own = job.trial.ranks[row];
  unsigned before = 0;
#pragma unroll 8
  for (int i = Lane(); i < count; i += kWarp) {
    const float other = job.trial.ranks[i];
    before += other > own || (other == own && i < row) ? 1 : 0;
  }
  const int place = static_cast<int>(WarpSum(before));
  if (place < job.budget && Lane() == 0) out.keypoints[place] = job.trial.features.keypoints[row];
}

}  // namespace

Kernel RankByDistinctness(const Workspace& work, const Trial& trial, const Search& search) {
  const dim3 blocks(math::DivideUp(work.budget, kThreads));
  return {"distinctness", RankAgain, blocks, kThreads, Job{work.inputs, trial, search, 0}};
}

Kernel KeepDistinctive(const Workspace& work, const Trial& trial, const Search& search, int budget) {
  const dim3 blocks(math::DivideUp(work.budget, kThreads / kWarp));
  return {"keep distinctive", KeepBest, blocks, kThreads, Job{work.inputs, trial, search, budget}};
}

}  // namespace cudasift::device
