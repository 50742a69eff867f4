// What the public classes ask of a device. Everything that they pass on is valid.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "cudasift/extractor.hpp"
#include "cudasift/geometry.hpp"
#include "host/intake.hpp"
#include "host/table.hpp"
#include "math/match_rule.hpp"
#include "math/recipe.hpp"
#include "math/search_region.hpp"

namespace cudasift::detail {

class Backend {
 public:
  virtual ~Backend() = default;
  virtual void SetStream(Stream /*stream*/) {}
  [[nodiscard]] virtual Stream GetStream() const { return nullptr; }
};

struct ExtractJob {
  Input input;
  Table* out;
};

class ExtractBackend : public Backend {
 public:
  virtual void Extract(const ExtractJob* jobs, int count, bool wait) = 0;
  virtual void ExtractLoaded(const math::Source& image, Table& out) = 0;  // a GPU only queues it
  virtual void Describe(const ExtractJob& job, const Keypoint* keypoints, int count, Frames frames) = 0;
  virtual std::vector<StageTime> Profile(const ExtractJob& job) = 0;
  [[nodiscard]] virtual std::size_t ScratchBytes() const = 0;
};

// A pair of sets on the back end's device, and the table for its matches, which holds them as its inputs.
struct MatchJob {
  MatchJob(std::array<std::shared_ptr<Table>, 2> inputs, int rows, std::shared_ptr<Table> table);

  math::PairArrays arrays;
  std::shared_ptr<Table> out;
};

struct VerifyJob;  // see verify.hpp

// The work goes behind whatever writes out.inputs.
class MatchBackend : public Backend {
 public:
  virtual void Match(const MatchJob* jobs, int count,
                     const math::MatchRule& rule) = 0;  // several are a batch
  virtual void MatchGuided(const MatchJob& job, const math::MatchRule& rule,
                           const math::SearchRegion& region) = 0;
  virtual void MatchKnn(const MatchJob& job, int k) = 0;  // the second set has k or more
  virtual void Verify(const VerifyJob& job) = 0;
};

std::unique_ptr<ExtractBackend> MakeCpuExtractor(const math::Recipe& recipe, Device device);
std::unique_ptr<MatchBackend> MakeCpuMatcher(Device device);

// The threads that a CPU device stands for.
int ThreadCount(Device device);

}  // namespace cudasift::detail

// Defined in host/gpu, or by host/no_gpu.cpp in a build without CUDA.
namespace cudasift::gpu {

int Count();
std::string WhyUnusable(int index);  // empty if it can be used
DeviceInfo Query(int index);
std::size_t FreeBytes(int index);
Stream ThreadStream();  // the calling thread's default stream, which waits for no other but the legacy one

// Whether the stream's work goes into a CUDA graph; never for the CPU. The second throws if it does.
bool IsCaptured(Device device, Stream stream);
void RefuseCapture(Device device, Stream stream, const char* what);

std::unique_ptr<detail::Table> MakeTable(Device device, const detail::TableShape& shape);
std::vector<std::shared_ptr<detail::Table>> MakeSlices(detail::TablePool& pool, Device device,
                                                       const std::vector<detail::TableShape>& shapes);
// Slices that are complete, each filled to its capacity from host memory.
std::vector<std::shared_ptr<detail::Table>> MakeFullSlices(Device device,
                                                           const std::vector<detail::TableShape>& shapes,
                                                           const std::vector<detail::ColumnSources>& sources);
void ComputeNorms(detail::Table& features, Stream stream = nullptr);
std::unique_ptr<detail::ExtractBackend> MakeExtractor(const math::Recipe& recipe, Device device);
std::unique_ptr<detail::MatchBackend> MakeMatcher(Device device);

}  // namespace cudasift::gpu
