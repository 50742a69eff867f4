#include "host/classic/gpu/context.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "host/backend.hpp"
#include "host/validate.hpp"

namespace cudasift::classic {
namespace {

// What belongs to one GPU.
struct Shelf {
  std::list<Context> idle;
  std::map<float*, Arena> arenas;

  void DropStalePlans(Context& context) const {
    context.plans.remove_if([&](const Context::KeptPlan& kept) {
      const auto holds_it = [&](const auto& entry) { return entry.second.serial == kept.arena; };
      return kept.arena != 0 && std::none_of(arenas.begin(), arenas.end(), holds_it);
    });
  }
};

struct Pool {
  std::mutex mutex;
  std::map<unsigned long long, Shelf> shelves;
  std::uint64_t serials = 0;
};

// Never destroyed: at exit CUDA may have gone first.
Pool& ThePool() {
  static Pool& pool = *new Pool;
  return pool;
}

// Unlike the GPU's index, this changes with cudaDeviceReset, which destroys all that a shelf refers to.
unsigned long long GpuIdentity() {
  CurrentGpu();
  unsigned long long id = 0;
  CUDASIFT_CHECK(cudaStreamGetId(cudaStreamLegacy, &id));
  return id;
}

}  // namespace

int CurrentGpu() {
  int index = 0;
  if (cudaGetDevice(&index) != cudaSuccess) NeedGpu(gpu::WhyUnusable(0));
  return index;
}

float* AddArena(std::size_t bytes) {
  const unsigned long long gpu = GpuIdentity();
  gpu::DeviceMemory memory = gpu::AllocateDevice(bytes);
  Pool& pool = ThePool();
  const std::lock_guard lock(pool.mutex);
  pool.shelves[gpu].arenas[reinterpret_cast<float*>(memory.get())] = {memory.get(), bytes, ++pool.serials};
  return reinterpret_cast<float*>(memory.release());
}

void RemoveArena(float* memory) {
  cudaPointerAttributes where{};
  CUDASIFT_CHECK(cudaPointerGetAttributes(&where, memory));
  if (where.type != cudaMemoryTypeDevice) detail::Reject("FreeSiftTempMemory was given no device memory");
  const gpu::OnDevice here(where.device);
  const unsigned long long gpu = GpuIdentity();
  {
    const std::lock_guard lock(ThePool().mutex);
    Shelf& shelf = ThePool().shelves[gpu];
    shelf.arenas.erase(memory);
    for (Context& context : shelf.idle) shelf.DropStalePlans(context);
  }
  CUDASIFT_CHECK(cudaFree(memory));
}

std::byte* Context::HostScratch(std::size_t bytes) {
  if (bytes > pinned_bytes) {
    pinned = gpu::AllocatePinned(2 * bytes);
    pinned_bytes = 2 * bytes;
  }
  return pinned.get();
}

Lease::Lease() : gpu_(GpuIdentity()) {
  {
    const std::lock_guard lock(ThePool().mutex);
    std::list<Context>& idle = ThePool().shelves[gpu_].idle;
    if (!idle.empty()) own_.splice(own_.begin(), idle, idle.begin());
  }
  if (own_.empty()) own_.emplace_back();
}

Lease::~Lease() {
  if (std::uncaught_exceptions() > 0) gpu::Releaser<cudaStreamSynchronize>()(own_.front().Stream());
  const std::lock_guard lock(ThePool().mutex);
  Shelf& shelf = ThePool().shelves[gpu_];
  shelf.DropStalePlans(own_.front());
  shelf.idle.splice(shelf.idle.begin(), own_);
}

Arena Lease::Find(float* memory) const {
  const std::lock_guard lock(ThePool().mutex);
  const std::map<float*, Arena>& arenas = ThePool().shelves[gpu_].arenas;
  const auto found = arenas.find(memory);
  return found == arenas.end() ? Arena{} : found->second;
}

device::Plane PlaneOf(const CudaImage& image) {
  detail::RequireRange("the image's pitch", image.pitch, image.width, 1 << 28);
  detail::Checked(ImageView{image.d_data, image.width, image.height, 0, SampleType::kFloat32}, Options());
  return {image.d_data, image.width, image.height, image.pitch};
}

void CheckPoints(const Points& points) {
  detail::RequireCount("numPts", points.count, kMaxFeatures);
  if (points.count > 0 && points.device == nullptr) detail::Reject("the SiftData has no device memory");
}

Options OptionsOf(const Detection& detection) {
  detail::RequireRange("edgeLimit", detection.edge_limit, 0, 1e30);
  Options options = PresetOptions(Preset::kClassic);
  options.threshold = detection.threshold;
  options.min_scale = std::max(detection.lowest_scale, 0.0F);
  const double mean = std::max(detection.edge_limit / 2.0 - 1, 1.0);  // of the ratio and its inverse
  options.edge_ratio = static_cast<float>(mean + std::sqrt(mean * mean - 1));
  return detail::Checked(options);
}

}  // namespace cudasift::classic
