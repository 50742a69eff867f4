// The textures and the graph that extract features from images of one size.
#pragma once

#include <functional>
#include <vector>

#include "cudasift/extractor.hpp"
#include "device/stages.hpp"
#include "host/gpu/layout.hpp"
#include "host/gpu/resources.hpp"

namespace cudasift::gpu {

// It borrows the layout's arenas. Each call takes as many frames as the layout has, and only queues work.
class Plan {
 public:
  Plan(const math::Recipe& recipe, const Layout& layout, const device::Hardware& hardware);

  void Extract(const device::ImageJob* frames, cudaStream_t stream);

  // Describes the keypoints that the frame's output holds.
  void Describe(const device::ImageJob& frame, Frames frames, cudaStream_t stream) const;

  // Extracts without the graph, and waits.
  std::vector<StageTime> Profile(const device::ImageJob& frame, cudaStream_t stream) const;

 private:
  using Visit = std::function<void(const char* stage, const device::Kernel& kernel)>;
  [[nodiscard]] device::Kernel First(const device::ImageJob* frames) const;
  [[nodiscard]] device::Kernel Describing(device::DescribeStep step, const device::Trial& trial = {}) const;
  void VisitPyramid(const device::ImageJob* frames, const Visit& visit) const;
  void VisitAfterDetection(const Visit& visit) const;
  [[nodiscard]] bool DownsamplesInDetection(int octave) const;
  void Build(const device::ImageJob* frames);

  math::Recipe recipe_;
  Layout layout_;
  device::Hardware hardware_;
  std::vector<Texture> textures_;
  std::vector<cudaTextureObject_t> handles_;
  Graph graph_;
  GraphInstance instance_;
  cudaGraphNode_t first_ = nullptr;
};

}  // namespace cudasift::gpu
