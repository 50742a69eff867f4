// CudaSift's device selection, images and points.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "host/backend.hpp"
#include "host/classic/gpu/context.hpp"
#include "host/validate.hpp"

using namespace cudasift;
using classic::Milliseconds;

namespace {

void Release(CudaImage& image) {
  if (image.d_internalAlloc) classic::FreeOnDevice(image.d_data);
  if (image.h_internalAlloc) std::free(image.h_data);
  if (image.t_data != nullptr)
    gpu::ReleaserOnDevice<cudaFreeArray>()(reinterpret_cast<cudaArray_t>(image.t_data));
  image.d_data = image.h_data = image.t_data = nullptr;
  image.d_internalAlloc = image.h_internalAlloc = false;
}

void RequireBothMemories(const CudaImage& image) {
  classic::CurrentGpu();
  if (image.h_data == nullptr || image.d_data == nullptr)
    detail::Reject("the CudaImage lacks its host or its device memory");
}

int ClampedIndex(int index) { return std::max(std::min(index, gpu::Count() - 1), 0); }

}  // namespace

bool InitCuda(int devNum, bool print) {
  const int index = ClampedIndex(devNum);
  if (!gpu::WhyUnusable(index).empty()) return false;
  CUDASIFT_CHECK(cudaSetDevice(index));
  if (!print) return true;
  int kilohertz = 0;
  int bits = 0;
  CUDASIFT_CHECK(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, index));
  CUDASIFT_CHECK(cudaDeviceGetAttribute(&bits, cudaDevAttrGlobalMemoryBusWidth, index));
  std::printf("GPU %d: %s, with a memory bandwidth of %.0f GB/s\n", index, gpu::Query(index).name.c_str(),
              2.0 * kilohertz * bits / 8e6);
  return true;
}

void InitCuda(int devNum) {
  if (!InitCuda(devNum, true)) classic::NeedGpu(gpu::WhyUnusable(ClampedIndex(devNum)));
}

CudaImage::~CudaImage() { Release(*this); }

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the members have those names
void CudaImage::Allocate(int w, int h, int p, bool withHost, float* devMem, float* hostMem) {
  classic::CurrentGpu();
  detail::RequireRange("the image's width", w, 1, kMaxSide);
  detail::RequireRange("the image's height", h, 1, 7.0 * kMaxSide);  // it may hold LaplaceMulti's planes
  if (devMem != nullptr) detail::RequireRange("the image's pitch", p, w, 1 << 28);
  const bool keeps_device = devMem != nullptr && devMem == d_data && std::exchange(d_internalAlloc, false);
  const bool keeps_host = hostMem != nullptr && hostMem == h_data && std::exchange(h_internalAlloc, false);
  Release(*this);
  width = w;
  height = h;
  pitch = devMem == nullptr ? iAlignUp(w, 128) : p;
  d_data = devMem;
  h_data = hostMem;
  d_internalAlloc = keeps_device;
  h_internalAlloc = keeps_host;
  if (devMem == nullptr) {
    d_data = reinterpret_cast<float*>(gpu::AllocateDevice(sizeof(float) * pitch * h).release());
    d_internalAlloc = true;
  }
  if (withHost && hostMem == nullptr) {
    h_data = static_cast<float*>(std::malloc(sizeof(float) * pitch * h));
    if (h_data == nullptr) throw Error(ErrorCode::kOutOfMemory, "too little host memory for the image");
    h_internalAlloc = true;
  }
}

double CudaImage::Download() {
  if (h_data == nullptr) return 0;
  RequireBothMemories(*this);
  const classic::Lease context;
  const std::size_t row_bytes = sizeof(float) * width;
  return Milliseconds([&] {
    context->staging.Upload(d_data, sizeof(float) * pitch, h_data, row_bytes, row_bytes, height, nullptr);
    CUDASIFT_CHECK(cudaStreamSynchronize(nullptr));
  });
}

double CudaImage::Readback() {
  RequireBothMemories(*this);
  const std::size_t row_bytes = sizeof(float) * width;
  return Milliseconds([&] {
    CUDASIFT_CHECK(
        cudaMemcpy2D(h_data, row_bytes, d_data, sizeof(float) * pitch, row_bytes, height, cudaMemcpyDefault));
    CUDASIFT_CHECK(cudaStreamSynchronize(nullptr));
  });
}

double CudaImage::InitTexture() {
  classic::CurrentGpu();
  return Milliseconds([&] {
    const cudaChannelFormatDesc format{32, 0, 0, 0, cudaChannelFormatKindFloat};
    cudaArray_t array = nullptr;
    CUDASIFT_CHECK(cudaMallocArray(&array, &format, pitch, height));
    CUDASIFT_CHECK(
        cudaFreeArray(reinterpret_cast<cudaArray_t>(std::exchange(t_data, reinterpret_cast<float*>(array)))));
  });
}

double CudaImage::CopyToTexture(CudaImage& dst, bool host) {
  classic::CurrentGpu();
  const float* from = host ? h_data : d_data;
  if (dst.t_data == nullptr) detail::Reject("CopyToTexture needs InitTexture first");
  if (from == nullptr) detail::Reject("CopyToTexture has no pixels to copy");
  return Milliseconds([&] {
    CUDASIFT_CHECK(cudaMemcpy2DToArray(reinterpret_cast<cudaArray_t>(dst.t_data), 0, 0, from,
                                       sizeof(float) * (host ? width : pitch), sizeof(float) * width, height,
                                       cudaMemcpyDefault));
    CUDASIFT_CHECK(cudaStreamSynchronize(nullptr));
  });
}

namespace cudasift::classic {

SiftPoint* AllocatePoints(int count, bool managed) {
  CurrentGpu();
  const std::size_t bytes = sizeof(SiftPoint) * std::max(count, 1);
  return reinterpret_cast<SiftPoint*>(
      (managed ? gpu::AllocateManaged(bytes) : gpu::AllocateDevice(bytes)).release());
}

// Programs free their points in destructors, and at exit.
void FreeOnDevice(void* memory) {
  if (memory != nullptr) gpu::ReleaserOnDevice<cudaFree>()(memory);
}

std::vector<SiftPoint> ReadPoints(const Points& points) {
  CurrentGpu();
  CheckPoints(points);
  std::vector<SiftPoint> list(points.count);
  CUDASIFT_CHECK(cudaMemcpy(list.data(), points.device, list.size() * sizeof(SiftPoint), cudaMemcpyDefault));
  return list;
}

}  // namespace cudasift::classic
