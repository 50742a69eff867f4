// CudaSift's image: floats in pitched GPU memory, with an optional host copy.
#ifndef CUDASIFT_CUDAIMAGE_H
#define CUDASIFT_CUDAIMAGE_H

#include <cstddef>

#include "cudasift_version.h"

class CUDASIFT_API CudaImage {
 public:
  int width, height;
  int pitch;  // of d_data, in floats
  float* h_data;
  float* d_data;
  float* t_data;  // a CUDA array, after InitTexture
  bool d_internalAlloc;
  bool h_internalAlloc;

  CudaImage();
  ~CudaImage();

  // Borrows the memory that is given, and allocates the rest: device memory always, with a pitch of its own
  // choice, and host memory if asked. What it allocated before is freed.
  void Allocate(int width, int height, int pitch, bool withHost, float* devMem = NULL, float* hostMem = NULL);

  // These return milliseconds. Host rows are packed.
  double Download();  // host -> device
  double Readback();  // device -> host
  double InitTexture();
  double CopyToTexture(CudaImage& dst, bool host);  // h_data or d_data -> dst.t_data
};

CUDASIFT_API int iDivUp(int a, int b);
CUDASIFT_API int iDivDown(int a, int b);
CUDASIFT_API int iAlignUp(int a, int b);
CUDASIFT_API int iAlignDown(int a, int b);

#endif
