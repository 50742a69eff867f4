#include "geometry/gpu/verifier.hpp"

#include <algorithm>

#include "geometry/gpu/ransac.hpp"
#include "geometry/verify.hpp"
#include "host/gpu/table.hpp"

namespace cudasift::gpu {
namespace {

// A batch goes in parts, which use the same scratch memory one after another.
constexpr std::size_t kScratchBudget = std::size_t{64} << 20U;

struct Parts {
  std::vector<int> ends;
  std::vector<std::size_t> offsets;  // of each problem's scratch
  std::size_t bytes = 0;
};

Parts Divide(const std::vector<math::RansacProblem>& problems) {
  Parts parts;
  std::size_t used = 0;
  int first = 0;
  for (int i = 0; i < static_cast<int>(problems.size()); ++i) {
    const std::size_t bytes = device::RansacScratchBytes(problems[i].points.capacity);
    if (i > first && (used + bytes > kScratchBudget || i - first == device::kMaxRansacProblems)) {
      parts.ends.push_back(i);
      first = i;
      used = 0;
    }
    parts.offsets.push_back(used);
    used += bytes;
    parts.bytes = std::max(parts.bytes, used);
  }
  parts.ends.push_back(static_cast<int>(problems.size()));
  return parts;
}

}  // namespace

void Verifier::Queue(const detail::VerifyJob& job, const device::Hardware& hardware, cudaStream_t stream) {
  if (counters_.Reserve(device::kMaxRansacProblems * sizeof(unsigned))) {
    Capture(stream).Initialise(counters_.Data(), 0, counters_.Bytes());
  }
  const Parts parts = Divide(job.problems);
  if (parts.bytes > scratch_.Bytes()) {
    scratch_.Reserve(math::RoundUp<std::size_t>(parts.bytes + parts.bytes / 2, 1 << 20));
  }
  std::vector<math::RansacProblem> problems = job.problems;
  const detail::Table* awaited = nullptr;  // the matches of one batch share an event
  for (std::size_t i = 0; i < problems.size(); ++i) {
    problems[i].scratch = scratch_.Data() + parts.offsets[i];
    const detail::Table& input = job.results[i]->inputs[0]->Owner();
    if (std::exchange(awaited, &input) != &input) input.OrderBefore(stream);
  }

  GpuTable& out = GpuTable::Of(*job.results[0]);
  device::RansacBatch batch{nullptr, problems[0], 1, reinterpret_cast<unsigned*>(counters_.Data())};
  if (job.uploaded) {
    job.uploaded->Fill(static_cast<int>(problems.size()), {problems.data()}, stream);
    int first = 0;
    for (const int end : parts.ends) {
      batch.many = job.uploaded->Resident<math::RansacProblem>(0) + first;
      batch.count = end - std::exchange(first, end);
      device::LaunchRansac(batch, job.model, job.options, hardware, stream);
    }
  } else {
    out.AwaitCount();
    device::LaunchRansac(batch, job.model, job.options, hardware, stream);
  }
  out.MarkQueued(stream);
}

}  // namespace cudasift::gpu
