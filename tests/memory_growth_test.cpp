// Memory levels off, as the allocator sees it. gpu/memory_test.cpp asks CUDA the same.
#include <catch2/catch.hpp>

#include "support/mixed_sizes.hpp"

#ifdef __GLIBC__
#include <malloc.h>
#endif

using namespace cudasift;
using namespace support;

namespace {

// Of the whole process; 0 where the C library does not tell.
double HeapBytes() {
#ifdef __GLIBC__
  const auto heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
#else
  return 0;
#endif
}

}  // namespace

TEST_CASE("Memory levels off over mixed sizes", "[slow]") {
  constexpr double kSlack = 300e3;
  const Image image = Texture(200, 150);
  const Device device = TestDevice().IsGpu() ? TestDevice() : Device::Cpu(1);
  Extractor fresh(Budget(50), device);
  const Features expected = fresh.Extract(image.View());
  const auto needed = static_cast<double>(fresh.ScratchBytes());

  const double at_start = HeapBytes();
  Extractor extractor(Budget(50), device);
  ExtractMixedSizes(extractor, image.View(), true, 1);
  if (!device.IsGpu()) CHECK(HeapBytes() - at_start < 1.2 * needed + kSlack);
  ExtractMixedSizes(extractor, image.View(), false, 2);  // a GPU's cache of graphs fills up
  const double level = HeapBytes();
  ExtractMixedSizes(extractor, image.View(), false, 3);
  CHECK(HeapBytes() - level < kSlack);
  CHECK(extractor.ScratchBytes() <= 1.2 * needed);
  CHECK(SameBytes(expected, extractor.Extract(image.View())));
}
