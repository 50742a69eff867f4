// Deep pixels -> greys without holes.
#include "device/intake.hpp"
#include "device/ptx.cuh"

namespace cudasift::device {
namespace {

constexpr int kThreads = 128;
constexpr int kRows = 16;

struct ConvertJob {
  math::Source image;
  float* greys;
  ConversionState* state;
};

// A thread owns kRows pixels of a column. FindRange starts only once the pixels are whole, so grey ones are
// loaded while it runs.
template <class Sample>
__global__ void __launch_bounds__(kThreads) ConvertPixels(const __grid_constant__ ConvertJob job) {
  ReleaseNextKernel();
  const math::Source& image = job.image;
  const int x = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  const int top = static_cast<int>(blockIdx.y) * kRows;
  const int rows = min(kRows, image.region.height - top);
  const bool grey = image.channels == Channels::kGrey;
  Sample samples[kRows] = {};
  if (grey && x < image.region.width) {
    const auto* row = reinterpret_cast<const char*>(image.At<Sample>(x, top));
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      samples[i] = *reinterpret_cast<const Sample*>(row);
      row += i + 1 < rows ? image.stride : 0;
    }
  }
  AwaitPreviousKernel();
  if (x >= image.region.width) return;
  const math::Conversion<Sample> conversion(image, job.state->tone);
  float own[kRows];
#pragma unroll
  for (int i = 0; i < kRows; ++i) own[i] = conversion.Linear(&samples[i], Channels::kGrey);
  if (!grey) {
#pragma unroll
    for (int i = 0; i < kRows; ++i)
      own[i] = conversion.Linear(image.At<Sample>(x, top + min(i, rows - 1)), image.channels);
  }

  const std::size_t width = image.region.width;
  float* column = job.greys + top * width + x;
  bool missing = false;
  unsigned outliers = 0;  // a bit for each row
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    if (i < rows) column[i * width] = own[i];
    missing |= isnan(own[i]);
    outliers |= i < rows && !isnan(own[i]) && !conversion.IsOrdinary(own[i]) ? 1U << i : 0;
  }
  for (; outliers != 0; outliers &= outliers - 1) {
    const int i = __ffs(static_cast<int>(outliers)) - 1;
    column[i * width] = conversion.Unusual(x, top + i, column[i * width]);
    missing |= isnan(column[i * width]);
  }
  if (missing) job.state->holes.exist = 1;
}

constexpr int kFillThreads = 512;

struct FillJob {
  math::HoleFilling filling;
  ConversionState* state;
};

// All phases are in one launch, since most images need none. Blocks take tasks in the order of the phases,
// and a task waits until all those of the earlier phases are done. Those are with blocks that run already, so
// the wait ends however few blocks the GPU holds at once.
__global__ void __launch_bounds__(kFillThreads) FillPhases(const __grid_constant__ FillJob job) {
  constexpr int kPushesAThread = 16;  // most are known pixels, which cost one load
  __shared__ int taken;
  FollowPreviousKernel();
  ConversionState& state = *job.state;
  if (state.holes.exist == 0) return;
  const math::HoleFilling& filling = job.filling;
  const auto task_size = [&](int phase) {
    return kFillThreads * (phase + 1 < filling.Phases() ? 1 : kPushesAThread);
  };
  const auto tasks_of = [&](int phase) { return math::DivideUp(filling.Items(phase), task_size(phase)); };
  int phase = 0;
  int first_task = 0;  // of that phase
  while (true) {
    if (threadIdx.x == 0) taken = atomicAdd(&state.tasks_taken, 1);
    __syncthreads();
    const int task = taken;
    while (phase < filling.Phases() && task >= first_task + tasks_of(phase)) first_task += tasks_of(phase++);
    if (phase == filling.Phases()) return;
    if (threadIdx.x == 0) {
      while (*static_cast<volatile int*>(&state.tasks_done) < first_task) __nanosleep(100);
      __threadfence();
    }
    __syncthreads();
    const int begin = (task - first_task) * task_size(phase);
    const int end = min(begin + task_size(phase), filling.Items(phase));
    for (int item = begin + static_cast<int>(threadIdx.x); item < end; item += kFillThreads)
      filling.Run(phase, item);
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      atomicAdd(&state.tasks_done, 1);
    }
  }
}

}  // namespace

Kernel Convert(const math::Source& image, float* greys, ConversionState* state) {
  const auto function = math::WithSampleType(image.type, [](auto sample) -> void (*)(ConvertJob) {
    if constexpr (std::is_same_v<decltype(sample), std::uint8_t>) {
      return nullptr;  // bytes are not deep
    } else {
      return ConvertPixels<decltype(sample)>;
    }
  });
  const dim3 blocks(math::DivideUp(image.region.width, kThreads), math::DivideUp(image.region.height, kRows));
  return {"convert", function, blocks, kThreads, ConvertJob{image, greys, state}};
}

Kernel FillHoles(const math::HoleFilling& filling, ConversionState* state, const Hardware& hardware) {
  return {"fill holes", FillPhases, dim3(2 * hardware.multiprocessors), kFillThreads,
          FillJob{filling, state}};
}

}  // namespace cudasift::device
