// The texture objects and the CUDA graph that extract features from images of one size.
#pragma once

#include <functional>
#include <vector>

#include "cudasift/extractor.hpp"
#include "device/stages.hpp"
#include "host/gpu/layout.hpp"
#include "host/gpu/resources.hpp"

namespace cudasift::gpu {

// It borrows the layout's arenas. Each call takes as many images as the layout has, and only queues work.
class Plan {
 public:
  using Describer = decltype(&device::Describe);
  Plan(const math::Recipe& recipe, const Layout& layout, const device::Hardware& hardware,
       Describer describe = device::Describe);

  // Launches its graph, or adds the same nodes to the one that captures the stream.
  void Extract(const device::ImageJob* images, cudaStream_t stream);

  // Describes the keypoints that the image's output holds.
  void Describe(const device::ImageJob& image, Frames frames, cudaStream_t stream) const;

  // Extracts without the graph, and waits.
  std::vector<StageTime> Profile(const device::ImageJob& image, cudaStream_t stream) const;

 private:
  using Visit = std::function<void(const char* stage, const device::Kernel& kernel)>;
  [[nodiscard]] device::Kernel First(const device::ImageJob* images) const;
  [[nodiscard]] device::Kernel Describing(device::DescribeStep step, const device::Trial& trial = {}) const;
  [[nodiscard]] device::Kernel Detecting(const device::Octaves& octaves) const;
  void VisitPyramid(const device::ImageJob* images, const Visit& visit) const;
  void VisitAfterDetection(const Visit& visit) const;
  // The nodes behind the first kernel's. Returns the last.
  cudaGraphNode_t AddBehind(cudaGraphNode_t first, cudaGraph_t graph) const;
  void Build(const device::ImageJob* images);

  math::Recipe recipe_;
  Layout layout_;
  device::Hardware hardware_;
  Describer describe_;
  std::vector<Texture> textures_;
  Graph graph_;
  GraphInstance instance_;
  cudaGraphNode_t first_ = nullptr;
};

}  // namespace cudasift::gpu
