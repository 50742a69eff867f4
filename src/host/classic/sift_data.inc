// The functions that take a SiftData. split.cpp and managed.cpp compile them for its two forms.
#include <cstdio>
#include <cstdlib>

#include "cudasift/limits.hpp"
#include "host/classic/classic.hpp"
#include "host/validate.hpp"

namespace classic = cudasift::classic;
using classic::Milliseconds;

#ifdef MANAGEDMEM
inline namespace cudasift_managed {

static classic::Points PointsOf(SiftData& data) {
  return {data.numPts, data.maxPts, data.m_data, data.m_data};
}

void InitSiftData(SiftData& data, int num, bool /*host*/, bool /*dev*/) {
  data = {};
  cudasift::detail::RequireCount("the number of points", num, cudasift::kMaxFeatures);
  data = {0, num, classic::AllocatePoints(num, true)};
}

void FreeSiftData(SiftData& data) {
  classic::FreeOnDevice(data.m_data);
  data = {};
}
#else
static classic::Points PointsOf(SiftData& data) {
  return {data.numPts, data.maxPts, data.h_data, data.d_data};
}

// Host points come from malloc, since programs put their own there before FreeSiftData.
void InitSiftData(SiftData& data, int num, bool host, bool dev) {
  data = {};
  cudasift::detail::RequireCount("the number of points", num, cudasift::kMaxFeatures);
  if (dev) data.d_data = classic::AllocatePoints(num, false);
  if (host) data.h_data = static_cast<SiftPoint*>(std::calloc(num + 1, sizeof(SiftPoint)));
  if (host && data.h_data == nullptr) {
    FreeSiftData(data);
    throw cudasift::Error(cudasift::ErrorCode::kOutOfMemory, "too little host memory for the points");
  }
  data.maxPts = num;
}

void FreeSiftData(SiftData& data) {
  std::free(data.h_data);
  classic::FreeOnDevice(data.d_data);
  data = {};
}
#endif

void PrintSiftData(SiftData& data) {
  const classic::Points points = PointsOf(data);
  const std::vector<SiftPoint> list = points.host == nullptr
                                          ? classic::ReadPoints(points)
                                          : std::vector(points.host, points.host + points.count);
  for (const SiftPoint& point : list) {
    std::printf(
        "xpos %.2f, ypos %.2f, scale %.2f, sharpness %.2f, edgeness %.2f, orientation %.2f, score %.2f\n",
        point.xpos, point.ypos, point.scale, point.sharpness, point.edgeness, point.orientation, point.score);
    for (int i = 0; i < 128; ++i) std::printf(i % 16 == 15 ? " %.2f\n" : " %.2f", point.data[i]);
  }
  std::printf("%d points, with room for %d\n", data.numPts, data.maxPts);
}

void ExtractSift(SiftData& siftData, CudaImage& img, int numOctaves, double initBlur, float thresh,
                 float edgeLimit, float lowestScale, bool scaleUp, float* tempMemory) {
  classic::Extract(PointsOf(siftData), img, numOctaves, static_cast<float>(initBlur),
                   {thresh, edgeLimit, lowestScale}, scaleUp, tempMemory);
}

void ExtractSift(SiftData& siftData, CudaImage& img, int numOctaves, double initBlur, float thresh,
                 float lowestScale, bool scaleUp, float* tempMemory) {
  ExtractSift(siftData, img, numOctaves, initBlur, thresh, classic::kEdgeLimit, lowestScale, scaleUp,
              tempMemory);
}

double MatchSiftData(SiftData& data1, SiftData& data2) {
  return Milliseconds([&] { classic::MatchPoints(PointsOf(data1), PointsOf(data2)); });
}

double FindHomography(SiftData& data, float* homography, int* numMatches, int numLoops, float minScore,
                      float maxAmbiguity, float thresh) {
  if (homography == nullptr || numMatches == nullptr)
    cudasift::detail::Reject("FindHomography's outputs are null");
  return Milliseconds([&] {
    *numMatches =
        classic::FitHomography(PointsOf(data), homography, numLoops, minScore, maxAmbiguity, thresh);
  });
}

double FindPointsMulti(CudaImage* sources, SiftData& siftData, float thresh, float edgeLimit, float factor,
                       float lowestScale, float subsampling, int octave) {
  return Milliseconds([&] {
    classic::FindPoints(sources, PointsOf(siftData), {thresh, edgeLimit, lowestScale}, factor, subsampling,
                        octave);
  });
}

double ComputeOrientations(cudaTextureObject_t texObj, CudaImage& /*src*/, SiftData& siftData, int octave) {
  return Milliseconds([&] { classic::OrientPoints(texObj, PointsOf(siftData), octave); });
}

double ExtractSiftDescriptors(cudaTextureObject_t texObj, SiftData& siftData, float subsampling, int octave) {
  return Milliseconds([&] { classic::DescribePoints(texObj, PointsOf(siftData), subsampling, octave); });
}

double OrientAndExtract(cudaTextureObject_t texObj, SiftData& siftData, float subsampling, int octave) {
  return Milliseconds([&] {
    classic::OrientPoints(texObj, PointsOf(siftData), octave);
    classic::DescribePoints(texObj, PointsOf(siftData), subsampling, octave);
  });
}

double RescalePositions(SiftData& siftData, float scale) {
  return Milliseconds([&] { classic::Rescale(PointsOf(siftData), scale); });
}

void ExtractSiftOctave(SiftData& siftData, CudaImage& img, int octave, float thresh, float lowestScale,
                       float subsampling, float* /*memoryTmp*/) {
  classic::ExtractOctave(PointsOf(siftData), img, octave, {thresh, classic::kEdgeLimit, lowestScale},
                         subsampling);
}

int ExtractSiftLoop(SiftData& siftData, CudaImage& img, int numOctaves, double initBlur, float thresh,
                    float lowestScale, float subsampling, float* /*memoryTmp*/, float* /*memorySub*/) {
  classic::ExtractOctaves(PointsOf(siftData), img, numOctaves, static_cast<float>(initBlur),
                          {thresh, classic::kEdgeLimit, lowestScale}, subsampling);
  return 0;
}

#ifdef MANAGEDMEM
}  // namespace cudasift_managed
#endif
