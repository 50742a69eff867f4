// CudaSift's functions have no handle, so what they keep between calls lies in a pool behind them. This is
// the library's only global state. A call borrows a context, and has it to itself.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <tuple>

#include "cudasift/matcher.hpp"
#include "host/classic/classic.hpp"
#include "host/gpu/plan.hpp"
#include "host/gpu/staging.hpp"
#include "host/gpu/work_stream.hpp"

namespace cudasift::classic {

// The current GPU's index. Throws kNoDevice, with the reason, where there is none.
int CurrentGpu();

struct Arena {
  std::byte* memory = nullptr;
  std::size_t bytes = 0;
  std::uint64_t serial = 0;  // never given twice, unlike the address; 0 for none
};

float* AddArena(std::size_t bytes);
void RemoveArena(float* memory);

struct Context {
  // Width, height, budget, octaves, upscaling; blur, threshold, edge ratio, least scale.
  using Settings = std::tuple<int, int, int, int, bool, float, float, float, float>;
  struct KeptPlan {
    std::uint64_t arena;
    Settings settings;
    gpu::Plan plan;
  };

  [[nodiscard]] cudaStream_t Stream() const { return stream.Get(); }
  void Wait() const { CUDASIFT_CHECK(cudaStreamSynchronize(stream.Get())); }

  // Pinned, and good until the next call.
  std::byte* HostScratch(std::size_t bytes);

  device::Hardware hardware = device::QueryHardware();
  gpu::WorkStream stream;
  gpu::Buffer plan_memory;
  gpu::Buffer scratch;
  gpu::Staging staging;
  gpu::PinnedMemory pinned;
  std::size_t pinned_bytes = 0;
  std::list<KeptPlan> plans;  // the most recent first
  std::optional<Matcher> matcher;
};

class Lease {
 public:
  Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  Context* operator->() const { return &own_.front(); }
  Context& operator*() const { return own_.front(); }

  // No arena unless AddArena made this pointer, on this GPU.
  [[nodiscard]] Arena Find(float* memory) const;

 private:
  unsigned long long gpu_;
  mutable std::list<Context> own_;
};

// These check what the caller has filled in.
device::Plane PlaneOf(const CudaImage& image);
void CheckPoints(const Points& points);
Options OptionsOf(const Detection& detection);

}  // namespace cudasift::classic
