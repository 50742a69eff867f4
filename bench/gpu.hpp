// The little of CUDA that the benchmark uses beside the library. A build without CUDA has no GPU to call it
// for.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

struct CUstream_st;

namespace bench::gpu {

// The rest works on this GPU.
void Select(int index);

// Confines this thread's later work to a green context of at least so many multiprocessors. Returns how many
// it has.
int Confine(int multiprocessors);

using Buffer = std::shared_ptr<const void>;
Buffer CopyToDevice(const void* data, std::size_t bytes);
Buffer CopyToPinned(const void* data, std::size_t bytes);

// By all processes, as the driver counts it.
std::size_t UsedBytes();

// Each call uploads and downloads so many pinned bytes, and waits.
std::function<void()> BareCopies(std::size_t up_bytes, std::size_t down_bytes);

// Each call uploads so many bytes from its argument, and waits.
std::function<void(const void*)> BareUpload(std::size_t bytes);

// A stream that waits for no other.
std::shared_ptr<CUstream_st> NewStream();

// Captures what `work` queues on the stream. Each call of the result launches that graph there.
std::function<void()> Captured(const std::shared_ptr<CUstream_st>& stream, const std::function<void()>& work);

// Each call launches a graph of one kernel that does nothing, and waits.
std::function<void()> EmptyGraph();

}  // namespace bench::gpu
