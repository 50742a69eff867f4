// What image matching asks of a device: memory, and to run steps one after another.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>

#include "correspondence/steps/steps.hpp"
#include "host/backend.hpp"
#include "host/carver.hpp"

namespace cudasift::detail {

// Memory on the device that only grows. Growing loses the contents, once the work that is queued has ended.
// A CUDA graph keeps the memory that was reserved during its capture.
class Scratch {
 public:
  virtual ~Scratch() = default;
  virtual std::byte* Reserve(std::size_t bytes) = 0;

  // See CarveArena.
  template <class Carve>
  void Allocate(const Carve& carve) {
    CarveArena([&](std::size_t bytes) { return Reserve(bytes); }, carve);
  }
};

// The two nearest of `targets` for each of `queries`, or for those that are picked. Neither set's capacity is
// 0.
struct NeighbourSearch {
  math::FeatureArrays queries;
  math::FeatureArrays targets;
  math::Neighbours* found;
  const int* picks = nullptr;  // indices of queries, no more than their capacity
  const int* pick_count = nullptr;
};

// It works on the stream that it is given, and whoever sets another must order the two.
class StepRunner : public Backend {
 public:
  virtual std::unique_ptr<Scratch> NewScratch() = 0;

  virtual void Run(const steps::Step& step, int items) = 0;
  virtual void FindNeighbours(const std::array<NeighbourSearch, 2>& searches) = 0;
  virtual void Correlate(const steps::Correlation& correlation) = 0;

  // For steps::RowRuns.
  [[nodiscard]] virtual int RunLength() const = 0;

  // The steps that `work` queues follow those so far, but may run beside later ones, until Join.
  virtual void Fork(const std::function<void()>& work) { work(); }
  virtual void Join() {}

  // The steps so far write this table.
  virtual void MarkWritten(Table& /*table*/) {}

  // Returns when all that is queued has ended, whether well or not.
  virtual void Drain() noexcept {}
};

std::unique_ptr<StepRunner> MakeRunner(Device device);

inline void FillPyramid(StepRunner& runner, const steps::GreyPlane& greys,
                        const steps::GreyPyramid& pyramid) {
  const steps::GreyPlane* levels = pyramid.levels;
  steps::RowRuns runs(greys, runner.RunLength());
  runner.Run(steps::MakeLevel<1>{{}, greys, levels[0], runs}, runs.count);
  for (int i = 1; i < steps::GreyPyramid::kLevels; ++i) {
    runs = {levels[i], runner.RunLength()};
    runner.Run(steps::MakeLevel<2>{{}, levels[i - 1], levels[i], runs}, runs.count);
  }
}

}  // namespace cudasift::detail

// Defined in correspondence/gpu, or by correspondence/no_gpu.cpp.
namespace cudasift::gpu {

std::unique_ptr<detail::StepRunner> MakeRunner(Device device);

}  // namespace cudasift::gpu
