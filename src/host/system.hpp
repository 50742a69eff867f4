// What standard C++ cannot ask of the system. This is the library's only code for one operating system.
#pragma once

#include <cstddef>

namespace cudasift::detail {

// The logical cores that this process may run on; at least 1.
int UsableCores();

// The machine's physical memory; 0 if the system does not tell.
std::size_t HostMemoryBytes();

// How much of it can be allocated without swapping, with the caches that the system would give up; or 0.
std::size_t AvailableHostMemoryBytes();

// Copies rows end to end, for a device to read. Where it can, it writes past the caches: the device is slow
// to fetch from those, and the cores to take the lines back.
void PackRows(std::byte* to, const std::byte* from, std::size_t stride, std::size_t row_bytes,
              std::size_t rows);

}  // namespace cudasift::detail
