// CudaSift's stages, each of which works alone. samples/classic_stages.cpp shows how they chain.
//
// Octaves count from 1, the coarsest. Each returns when its work is done, with the milliseconds that it took.
#ifndef CUDASIFT_CUDASIFTH_H
#define CUDASIFT_CUDASIFTH_H

#include "cudaSift.h"

// As CUDA has it. A texture here reads floats at unnormalised coordinates, linearly filtered and clamped.
typedef unsigned long long cudaTextureObject_t;

// `res` must be at least as large as the result: the size of `src`, half of it rounded down, or twice it.
CUDASIFT_API double LowPass(CudaImage& res, CudaImage& src, float scale);
CUDASIFT_API double ScaleDown(CudaImage& res, CudaImage& src, float variance);
CUDASIFT_API double ScaleUp(CudaImage& res, CudaImage& src);

// Writes 5 taps at 192 x octave + 16 x level, for a finest base that has the blur initBlur already. The
// calling thread's later stages use these. Until it is called they use those of 5 octaves and a blur of 0.
CUDASIFT_API void PrepareLaplaceKernels(int numOctaves, float initBlur, float* kernel);

// baseImage -> 7 differences of Gaussians. They lie one after another from results[0].d_data on; but if that
// image allocated its own memory and has no room for all, they go to results[0] to results[6].
CUDASIFT_API double LaplaceMulti(cudaTextureObject_t texObj, CudaImage& baseImage, CudaImage* results,
                                 int octave);

#ifdef MANAGEDMEM
inline namespace cudasift_managed {
#endif

// Appends the extrema of those 7 planes, in the octave's own pixels, with the octave in empty[0]. Where there
// is no room, the weakest of all points go. `factor` is the octaves from plane to plane: 1/5.
CUDASIFT_API double FindPointsMulti(CudaImage* sources, SiftData& siftData, float thresh, float edgeLimit,
                                    float factor, float lowestScale, float subsampling, int octave);

// These work on the points whose empty[0] is the octave or 0. A second orientation adds a point. The last two
// end by multiplying position and scale by `subsampling`.
CUDASIFT_API double ComputeOrientations(cudaTextureObject_t texObj, CudaImage& src, SiftData& siftData,
                                        int octave);
CUDASIFT_API double ExtractSiftDescriptors(cudaTextureObject_t texObj, SiftData& siftData, float subsampling,
                                           int octave);
CUDASIFT_API double OrientAndExtract(cudaTextureObject_t texObj, SiftData& siftData, float subsampling,
                                     int octave);

// Multiplies position and scale of all points.
CUDASIFT_API double RescalePositions(SiftData& siftData, float scale);

// The stages from LaplaceMulti on, for one base, and for it and all coarser ones. Both append, and neither
// touches the memory that it is given. The second returns 0.
CUDASIFT_API void ExtractSiftOctave(SiftData& siftData, CudaImage& img, int octave, float thresh,
                                    float lowestScale, float subsampling, float* memoryTmp);
CUDASIFT_API int ExtractSiftLoop(SiftData& siftData, CudaImage& img, int numOctaves, double initBlur,
                                 float thresh, float lowestScale, float subsampling, float* memoryTmp,
                                 float* memorySub);

#ifdef MANAGEDMEM
}  // namespace cudasift_managed
#endif

#endif
