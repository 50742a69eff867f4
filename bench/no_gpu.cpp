// Stands in for gpu.cu in a build without CUDA.
#include <stdexcept>

#include "gpu.hpp"

namespace bench::gpu {
namespace {

[[noreturn]] void Refuse() { throw std::logic_error("this build has no CUDA"); }

}  // namespace

void Select(int /*index*/) { Refuse(); }
int Confine(int /*multiprocessors*/) { Refuse(); }
Buffer CopyToDevice(const void* /*data*/, std::size_t /*bytes*/) { Refuse(); }
Buffer CopyToPinned(const void* /*data*/, std::size_t /*bytes*/) { Refuse(); }
std::size_t UsedBytes() { Refuse(); }
std::function<void()> BareCopies(std::size_t /*up_bytes*/, std::size_t /*down_bytes*/) { Refuse(); }
std::function<void(const void*)> BareUpload(std::size_t /*bytes*/) { Refuse(); }
std::shared_ptr<CUstream_st> NewStream() { Refuse(); }
std::function<void()> Captured(const std::shared_ptr<CUstream_st>& /*stream*/,
                               const std::function<void()>& /*work*/) {
  Refuse();
}
std::function<void()> EmptyGraph() { Refuse(); }

}  // namespace bench::gpu
