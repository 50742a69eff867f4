// Another library in the process, with its own Thrust and its own CUDA runtime.
#include <thrust/device_vector.h>
#include <thrust/sort.h>

extern "C" __attribute__((visibility("default"))) void SortOnGpu(float* values, int count) {
  thrust::device_vector<float> copy(values, values + count);
  thrust::sort(copy.begin(), copy.end());
  thrust::copy(copy.begin(), copy.end(), values);
}
