#include "host/fetch_rows.hpp"

#include "host/gpu/resources.hpp"

namespace cudasift::gpu {

void FetchRows(Device device, Stream stream, const void* first, std::size_t stride, std::size_t row_bytes,
               std::size_t rows, void* to) {
  const OnDevice here(device.Index());
  CUDASIFT_CHECK(cudaMemcpy2DAsync(to, row_bytes, first, stride, row_bytes, rows, cudaMemcpyDefault, stream));
  CUDASIFT_CHECK(cudaStreamSynchronize(stream));
}

}  // namespace cudasift::gpu
