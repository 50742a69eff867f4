// CudaSift's functions, for either form of SiftData. Defined in gpu/, or by no_gpu.cpp in a build without
// CUDA.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "cudasift/cudaSiftH.h"
#include "cudasift/error.hpp"

namespace cudasift::classic {

// In managed memory both pointers are the same.
struct Points {
  int& count;
  int capacity;
  SiftPoint* host;
  SiftPoint* device;
};

struct Detection {
  float threshold;
  float edge_limit;
  float lowest_scale;
};

inline constexpr float kEdgeLimit = 10;

[[noreturn]] inline void NeedGpu(const std::string& reason) {
  throw Error(ErrorCode::kNoDevice, "CudaSift's functions need a GPU: " + reason);
}

template <class Work>
double Milliseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

SiftPoint* AllocatePoints(int count, bool managed);
void FreeOnDevice(void* memory);

// A copy of the device's points.
std::vector<SiftPoint> ReadPoints(const Points& points);

void Extract(const Points& out, const CudaImage& image, int octaves, float blur, const Detection& detection,
             bool upscale, float* arena);
void MatchPoints(const Points& a, const Points& b);
int FitHomography(const Points& points, float* homography, int hypotheses, float min_score,
                  float max_ambiguity, float threshold);

void FindPoints(const CudaImage* planes, const Points& out, const Detection& detection, float factor,
                float subsampling, int octave);
void OrientPoints(cudaTextureObject_t base, const Points& points, int octave);
void DescribePoints(cudaTextureObject_t base, const Points& points, float subsampling, int octave);
void Rescale(const Points& points, float factor);
void ExtractOctave(const Points& out, const CudaImage& base, int octave, const Detection& detection,
                   float subsampling);
void ExtractOctaves(const Points& out, const CudaImage& base, int octaves, float blur,
                    const Detection& detection, float subsampling);

}  // namespace cudasift::classic
