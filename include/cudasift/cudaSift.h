// CudaSift's interface, on this library's kernels. docs/migrating.md lists what differs.
//
// These functions need a GPU, and work on the current one. They throw cudasift::Error, a std::runtime_error.
// Several threads may call them at once, each with its own outputs and arena.
#ifndef CUDASIFT_CUDASIFT_H
#define CUDASIFT_CUDASIFT_H

#include "cudaImage.h"

struct SiftPoint {
  float xpos;
  float ypos;
  float scale;
  float sharpness;    // the difference of Gaussians, with its sign
  float edgeness;     // trace^2 / determinant
  float orientation;  // degrees in [0, 360)
  float score;        // the best dot product
  float ambiguity;    // the second best over the best
  int match;
  float match_xpos;
  float match_ypos;
  float match_error;
  float subsampling;  // 2^octave
  float empty[3];
  float data[128];
};

struct SiftData {
  int numPts;
  int maxPts;
#ifdef MANAGEDMEM
  SiftPoint* m_data;
#else
  SiftPoint* h_data;
  SiftPoint* d_data;
#endif
};

// Selects the GPU, clamping the index, and prints its name and memory bandwidth.
CUDASIFT_API void InitCuda(int devNum = 0);
// RTAB-Map's form. False if there is no usable GPU.
CUDASIFT_API bool InitCuda(int devNum, bool print);

// The arena for ExtractSift: the pyramid of an image up to this size. Null may be freed.
CUDASIFT_API float* AllocSiftTempMemory(int width, int height, int numOctaves, bool scaleUp = false);
CUDASIFT_API void FreeSiftTempMemory(float* memoryTmp);

// The library has what follows once for each form of SiftData.
#ifdef MANAGEDMEM
inline namespace cudasift_managed {
#endif

// With MANAGEDMEM the last two arguments are ignored.
CUDASIFT_API void InitSiftData(SiftData& data, int num = 1024, bool host = false, bool dev = true);
CUDASIFT_API void FreeSiftData(SiftData& data);
CUDASIFT_API void PrintSiftData(SiftData& data);

// Fills siftData with the strongest maxPts points of img.d_data, best first, and returns when they are there.
// `initBlur` is applied first, and `thresh` is in the pixels' own units.
CUDASIFT_API void ExtractSift(SiftData& siftData, CudaImage& img, int numOctaves, double initBlur,
                              float thresh, float lowestScale = 0.0F, bool scaleUp = false,
                              float* tempMemory = 0);
// RTAB-Map's form. `edgeLimit` bounds edgeness; above it is 10.
CUDASIFT_API void ExtractSift(SiftData& siftData, CudaImage& img, int numOctaves, double initBlur,
                              float thresh, float edgeLimit, float lowestScale, bool scaleUp,
                              float* tempMemory);

// Gives each point of data1 its best match in data2, by dot product: score, ambiguity, match, match_xpos and
// match_ypos. Returns milliseconds.
CUDASIFT_API double MatchSiftData(SiftData& data1, SiftData& data2);

// RANSAC among the matches over minScore and under maxAmbiguity. `homography` gets 9 numbers, row by row and
// ending in 1, and numMatches its inliers among all points; without a model, the identity and 0. Returns
// milliseconds.
CUDASIFT_API double FindHomography(SiftData& data, float* homography, int* numMatches, int numLoops = 1000,
                                   float minScore = 0.85F, float maxAmbiguity = 0.95F, float thresh = 5.0F);

#ifdef MANAGEDMEM
}  // namespace cudasift_managed
#endif

// Repeated least squares on the host's points. Sets each match_error, in pixels, and returns the inliers. A
// program may define its own.
CUDASIFT_API int ImproveHomography(SiftData& data, float* homography, int numLoops, float minScore,
                                   float maxAmbiguity, float thresh);

#endif
