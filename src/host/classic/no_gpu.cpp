// Stands in for gpu/ in a build without CUDA.
#include "host/backend.hpp"
#include "host/classic/classic.hpp"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
namespace {

[[noreturn]] void Refuse() { cudasift::classic::NeedGpu(cudasift::gpu::WhyUnusable(0)); }

}  // namespace

namespace cudasift::classic {

SiftPoint* AllocatePoints(int, bool) { Refuse(); }
void FreeOnDevice(void*) {}
std::vector<SiftPoint> ReadPoints(const Points&) { Refuse(); }
void Extract(const Points&, const CudaImage&, int, float, const Detection&, bool, float*) { Refuse(); }
void MatchPoints(const Points&, const Points&) { Refuse(); }
int FitHomography(const Points&, float*, int, float, float, float) { Refuse(); }
void FindPoints(const CudaImage*, const Points&, const Detection&, float, float, int) { Refuse(); }
void OrientPoints(cudaTextureObject_t, const Points&, int) { Refuse(); }
void DescribePoints(cudaTextureObject_t, const Points&, float, int) { Refuse(); }
void Rescale(const Points&, float) { Refuse(); }
void ExtractOctave(const Points&, const CudaImage&, int, const Detection&, float) { Refuse(); }
void ExtractOctaves(const Points&, const CudaImage&, int, float, const Detection&, float) { Refuse(); }

}  // namespace cudasift::classic

void InitCuda(int) { Refuse(); }
bool InitCuda(int, bool) { return false; }
float* AllocSiftTempMemory(int, int, int, bool) { Refuse(); }
void FreeSiftTempMemory(float*) {}
double LowPass(CudaImage&, CudaImage&, float) { Refuse(); }
double ScaleDown(CudaImage&, CudaImage&, float) { Refuse(); }
double ScaleUp(CudaImage&, CudaImage&) { Refuse(); }
double LaplaceMulti(cudaTextureObject_t, CudaImage&, CudaImage*, int) { Refuse(); }

CudaImage::~CudaImage() {}  // NOLINT(modernize-use-equals-default): with CUDA it frees
void CudaImage::Allocate(int, int, int, bool, float*, float*) { Refuse(); }
double CudaImage::Download() { Refuse(); }
double CudaImage::Readback() { Refuse(); }
double CudaImage::InitTexture() { Refuse(); }
double CudaImage::CopyToTexture(CudaImage&, bool) { Refuse(); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
