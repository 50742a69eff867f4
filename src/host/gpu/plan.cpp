#include "host/gpu/plan.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <string_view>

#include "host/gpu/capture.hpp"

namespace cudasift::gpu {

using device::DescribeStep;
using device::ImageJob;
using device::Kernel;
using Role = device::Octaves::Role;

Plan::Plan(const math::Recipe& recipe, const Layout& layout, const device::Hardware& hardware,
           Describer describe)
    : recipe_(recipe), layout_(layout), hardware_(hardware), describe_(describe) {
  for (int image = 0; image < layout.work.images; ++image) {
    for (int octave = 0; octave < layout.work.octaves; ++octave) {
      textures_.emplace_back(layout.work.Base(image, octave));
    }
  }
}

Kernel Plan::First(const ImageJob* images) const {
  return device::LowPass(layout_.work, recipe_.low_pass, recipe_.options.upscale, images);
}

Kernel Plan::Describing(DescribeStep step, const device::Trial& trial) const {
  device::DescribeJob job{layout_.work, recipe_.options, step, trial, {}};
  for (std::size_t i = 0; i < textures_.size(); ++i) job.textures[i] = textures_[i].Handle();
  return describe_(job, hardware_);
}

Kernel Plan::Detecting(const device::Octaves& octaves) const {
  return device::Detect(layout_.work, recipe_, octaves, hardware_);
}

void Plan::VisitPyramid(const ImageJob* images, const Visit& visit) const {
  visit("low pass", First(images));
  for (const Kernel& kernel : device::Downsample(layout_.work, recipe_, 0)) visit("shrink", kernel);
}

void Plan::VisitAfterDetection(const Visit& visit) const {
  const device::Workspace& work = layout_.work;
  const Options& options = recipe_.options;
  const device::Trial& trial = layout_.trial;
  if (options.spread) visit("select", device::Spread(work, hardware_));
  const bool by_cell =
      math::PooledSizes(options) > 1;  // only for such large patches do two more launches pay
  device::Workspace of_select = work;
  if (by_cell) of_select.order = nullptr;
  visit("select", device::Select(of_select, recipe_, hardware_));
  if (by_cell) {
    for (const Kernel& kernel : device::OrderByCell(work, options)) visit("select", kernel);
  }
  if (options.max_orientations == 1) {
    visit("describe", Describing(DescribeStep::kSurvivors, trial));
  } else {
    visit("orient", Describing(DescribeStep::kOrientOnly, trial));
    visit("describe", Describing(DescribeStep::kOriented, trial));
  }
  if (!layout_.search) return;
  visit("distinctive", device::FindNeighbours(&*layout_.search, 1, device::Keep::kBestTwo, hardware_));
  visit("distinctive", device::RankByDistinctness(work, trial, *layout_.search));
  visit("distinctive", device::KeepDistinctive(work, trial, *layout_.search, options.max_features));
  visit("distinctive", Describing(DescribeStep::kGiven));
}

// Node by node and not by stream capture, which another thread's cudaDeviceSynchronize would break.
cudaGraphNode_t Plan::AddBehind(cudaGraphNode_t first, cudaGraph_t graph) const {
  const device::Workspace& work = layout_.work;
  const auto add = [&](cudaGraphNode_t behind, const Kernel& kernel, bool early, bool urgent = false) {
    cudaGraphNode_t node = kernel.AddTo(graph, urgent);
    device::Connect(graph, behind, node, early && hardware_.connects_early);
    return node;
  };

  cudaGraphNode_t last = first;
  const int top = device::OctavesAhead(work, recipe_);
  for (int octave = 0; octave < top; ++octave)
    last = add(last, Detecting({octave, octave + 1, Role::kGivesNextBase}), octave > 0);

  // The smaller bases are made while the largest that is left is searched: by launching the search early, or
  // else on a branch of its own.
  cudaGraphNode_t fork = last;
  const bool has_smaller = top + 1 < work.octaves;
  const bool forks = has_smaller && !hardware_.connects_early;
  for (const Kernel& kernel : device::Downsample(work, recipe_, top)) last = add(last, kernel, true, forks);
  cudaGraphNode_t beside = nullptr;
  if (forks) {
    last = add(last, Detecting({top + 1, work.octaves}), false);
    beside = add(fork, Detecting({top, top + 1, Role::kBesideDownsample}), false);
  } else if (has_smaller) {
    last = add(last, Detecting({top, work.octaves, Role::kBehindDownsample}), true);
    device::Connect(graph, fork, last, false);
  } else {
    last = add(last, Detecting({top, work.octaves}), false);
  }

  // Under programmatic dependent launch, blocks inherit the shared-memory carveout of the kernel before them.
  // So a kernel without tiles waits, and gets a larger L1 cache.
  bool after_tiles = true;
  VisitAfterDetection([&](const char* /*stage*/, const Kernel& kernel) {
    last = add(last, kernel, kernel.HasTiles() || !after_tiles);
    if (beside != nullptr) device::Connect(graph, std::exchange(beside, nullptr), last, false);
    after_tiles = kernel.HasTiles();
  });
  return last;
}

void Plan::Build(const ImageJob* images) {
  cudaGraph_t graph = nullptr;
  CUDASIFT_CHECK(cudaGraphCreate(&graph, 0));
  graph_ = Graph(graph);
  first_ = First(images).AddTo(graph, false);
  AddBehind(first_, graph);
  const bool forks =
      !hardware_.connects_early && device::OctavesAhead(layout_.work, recipe_) + 1 < layout_.work.octaves;
  cudaGraphExec_t instance = nullptr;
  CUDASIFT_CHECK(cudaGraphInstantiate(&instance, graph, forks ? cudaGraphInstantiateFlagUseNodePriority : 0));
  instance_ = GraphInstance(instance);
}

void Plan::Extract(const ImageJob* images, cudaStream_t stream) {
  if (const Capture capture{stream}) {
    First(images).Launch(stream);
    capture.ContinueFrom(AddBehind(capture.LastLaunch(), capture.GetGraph()));
    return;
  }
  if (instance_) {
    First(images).Replace(instance_.get(), first_);
  } else {
    Build(images);
  }
  nvtxRangePushA("extract");
  const cudaError_t status = cudaGraphLaunch(instance_.get(), stream);
  nvtxRangePop();
  device::Check(status, "cudaGraphLaunch");
}

void Plan::Describe(const ImageJob& image, Frames frames, cudaStream_t stream) const {
  VisitPyramid(&image, [&](const char* /*stage*/, const Kernel& kernel) { kernel.Launch(stream); });
  Describing(frames == Frames::kKeep ? DescribeStep::kGiven : DescribeStep::kGivenPositions).Launch(stream);
}

std::vector<StageTime> Plan::Profile(const ImageJob& image, cudaStream_t stream) const {
  std::vector<const char*> stages;
  std::vector<Event> marks;
  const auto mark = [&] {
    CUDASIFT_CHECK(cudaEventRecord(marks.emplace_back(MakeEvent(cudaEventDefault)).get(), stream));
  };
  const auto launch = [&](const char* stage, const Kernel& kernel) {
    if (stages.empty() || std::string_view(stages.back()) != stage) {
      stages.push_back(stage);
      mark();
    }
    kernel.Launch(stream);
  };
  VisitPyramid(&image, launch);
  launch("detect", Detecting({0, layout_.work.octaves}));
  VisitAfterDetection(launch);
  mark();
  CUDASIFT_CHECK(cudaStreamSynchronize(stream));
  std::vector<StageTime> times;
  for (std::size_t i = 0; i < stages.size(); ++i) {
    float milliseconds = 0;
    CUDASIFT_CHECK(cudaEventElapsedTime(&milliseconds, marks[i].get(), marks[i + 1].get()));
    const auto same = std::find_if(times.begin(), times.end(),
                                   [&](const StageTime& time) { return time.name == stages[i]; });
    (same != times.end() ? *same : times.emplace_back(StageTime{stages[i]})).microseconds +=
        1000.0 * milliseconds;
  }
  return times;
}

}  // namespace cudasift::gpu
