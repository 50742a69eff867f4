// A tracker on resident frames, in the caller's CUDA graph.
#include <catch2/catch.hpp>

#include "gpu/graph.hpp"
#include "gpu/memory.hpp"
#include "support/features.hpp"

using namespace cudasift;
using namespace support;

namespace {

constexpr int kWidth = 320;
constexpr int kHeight = 240;
constexpr int kCut = 4;

Image Frame(int k) {
  return Warp(Texture(kWidth, kHeight, k < kCut ? 1 : 2),
              ViewChange(kWidth, kHeight, 0.02 * k, 1.2 + 0.01 * k));
}

// What the GPU's memory holds, against the host's copy of the same.
void CheckSame(const Tracks& found, const Tracks& expected) {
  const int size = expected.Size();
  REQUIRE(found.Size() == size);
  CHECK(found.Lost() == expected.Lost());
  CHECK(CopyBack(found.DeviceSize(), 1)[0] == size);
  CHECK(CopyBack(found.DeviceLost(), 1)[0] == (expected.Lost() ? 1 : 0));
  CHECK(CopyBack(found.DeviceIds(), size) == std::vector(expected.Ids(), expected.Ids() + size));
  CHECK(CopyBack(found.DeviceAges(), size) == std::vector(expected.Ages(), expected.Ages() + size));
  CHECK(CopyBack(found.DevicePoints(), 2 * size) ==
        std::vector(expected.Points(), expected.Points() + 2 * size));
}

}  // namespace

TEST_CASE("Each replay of a captured Track is the tracker's next frame", "[gpu][tracker]") {
  Graph graph;
  const auto pixels = CopyTo(Place::kDevice, Frame(0).pixels);
  Tracker plain({300}, TestDevice());
  Tracker captured({300}, TestDevice());
  captured.SetStream(graph.GetStream());
  graph.Begin();
  const Tracks replayed = captured.Track({pixels.get(), kWidth, kHeight});
  CHECK(Fails(ErrorCode::kInvalidArgument, "capture", [&] { captured.Describe(); }));
  graph.End();

  const auto replay = [&](const Image& frame) {
    REQUIRE(cudaMemcpyAsync(pixels.get(), frame.pixels.data(), frame.pixels.size(), cudaMemcpyDefault,
                            graph.GetStream()) == cudaSuccess);
    graph.Launch();
    CheckSame(replayed, plain.Track(frame.View()));
  };
  for (int k = 0; k < kCut + 2; ++k) {
    replay(Frame(k));
    CHECK(replayed.Lost() == (k == kCut));
    CHECK(replayed.Ages()[0] == k % kCut);
  }
  CHECK(SameBytes(captured.Describe(), plain.Describe()));

  // A call in between takes a larger frame, and so other memory.
  const Image larger = Texture(3 * kWidth, 3 * kHeight);
  CheckSame(captured.Track(larger.View()), plain.Track(larger.View()));
  replay(Frame(0));
  CHECK(replayed.Lost());
  captured = Tracker({1}, TestDevice());
  replay(Frame(1));
  CHECK(replayed.Ages()[0] == 1);
}
