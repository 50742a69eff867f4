// A result depends on its own input alone: not on earlier calls, its neighbours, or other threads.
#include <catch2/catch.hpp>
#include <cmath>
#include <future>

#include "support/features.hpp"

using namespace cudasift;
using namespace support;

TEST_CASE("An image gives its bytes again after a larger one", "[quick]") {
  Extractor extractor(Budget(500, GENERATE(from_range(kPresets))), TestDevice());
  const Image small = Texture(150, 110);
  const Features first = extractor.Extract(small.View());
  REQUIRE(first.Size() > 20);
  CHECK_FALSE(SameBytes(first, extractor.Extract(Texture(400, 300, 2).View())));
  CHECK(SameBytes(first, extractor.Extract(small.View())));
  CHECK(SameBytes(first, extractor.ExtractAsync(small.View())));
}

TEST_CASE("An image in a batch gets the bytes that it gets alone", "[quick]") {
  Options options = Budget(150, GENERATE(Preset::kFast, Preset::kStandard));
  options.spread = GENERATE(false, true);
  const Image mask = Checkerboard(120, 90, 30);
  std::vector<Image> images;
  std::vector<ImageView> views;
  images.reserve(21);
  views.reserve(21);
  for (int i = 0; i < 21; ++i) {
    views.push_back(images.emplace_back(i == 2 ? Image(120, 90) : Texture(i == 18 ? 77 : 120, 90, i)).View());
  }
  views[1].mask = mask.pixels.data();
  Extractor extractor(options, TestDevice());
  const std::vector<Features> batch = extractor.Extract(views);
  const std::vector<Features> queued = extractor.ExtractAsync(views);
  REQUIRE(batch.size() == views.size());
  for (std::size_t i = 0; i < views.size(); ++i) {
    CAPTURE(i);
    CHECK((batch[i].Size() > 0) == (i != 2));
    CHECK(SameBytes(batch[i], extractor.Extract(views[i])));
    CHECK(SameBytes(batch[i], queued[i]));
  }
  CHECK(extractor.Extract(std::vector<ImageView>()).empty());
}

// A GPU makes the bases of so many pixels in another way.
TEST_CASE("A large batch gives each image the bytes that it gets alone", "[gpu]") {
  const auto [preset, width, height] = GENERATE(table<Preset, int, int>({{Preset::kFast, 753, 603},
                                                                         {Preset::kFast, 754, 602},
                                                                         {Preset::kFast, 1601, 1001},
                                                                         {Preset::kQuality, 377, 301}}));
  const Image image = Texture(width, height);
  Extractor extractor(Budget(50000, preset), TestDevice());
  const std::vector<Features> batch = extractor.Extract(std::vector(16, image.View()));
  const Features alone = extractor.Extract(image.View());
  CHECK(alone.Size() > 1000);
  CHECK(SameBytes(batch.front(), alone));
  CHECK(SameBytes(batch.back(), alone));
}

TEST_CASE("A keypoint gets the same bytes extracted, described in a list, and alone", "[quick]") {
  const Image image = Texture(200, 150);
  Options options = Budget(100, GENERATE(from_range(kPresets)));
  options.max_orientations = 1;
  Extractor extractor(options, TestDevice());
  const Features all = extractor.Extract(image.View());
  REQUIRE(all.Size() > 20);
  CHECK(SameBytes(all, extractor.Describe(image.View(), all.Keypoints(), all.Size())));
  CHECK(IsPrefix(extractor.Describe(image.View(), all.Keypoints(), 1), all));
  CHECK(extractor.Describe(image.View(), nullptr, 0).Size() == 0);

  std::vector<Keypoint> bare = KeypointsOf(all);
  for (Keypoint& point : bare)
    point = {point.x, point.y, point.scale, 1, point.response, {2, 0, 0, 0.5}, point.rank};
  CHECK(SameBytes(all, extractor.Describe(image.View(), bare.data(), all.Size(), Frames::kEstimate)));
}

TEST_CASE("The caller's keypoints may lie anywhere, but must be finite") {
  const Image image(64, 64, 0);
  Extractor extractor({}, TestDevice());
  std::vector<Keypoint> points = {{-500, 20, 2}, {1e6F, 1e6F, 1e5F}, {30, 30, 1e-5F}};
  const Features features = extractor.Describe(image.View(), points.data(), 3, Frames::kEstimate);
  CHECK(std::vector(features.Descriptors(), features.Descriptors() + 384) == std::vector<std::uint8_t>(384));
  points[1].y = std::nanf("");
  CHECK(Fails(ErrorCode::kInvalidArgument, "keypoint 1",
              [&] { extractor.Describe(image.View(), points.data(), 3); }));
}

TEST_CASE("Eight threads that extract and match get their serial results") {
  const auto work = [](int i) {
    const Image image = Texture(160 + 8 * i, 120, i);
    Extractor extractor(Budget(100 + i, kPresets[i % 5]), TestDevice());
    Matcher matcher(TestDevice());
    std::pair<Features, int> result;
    for (int turn = 0; turn < 5; ++turn) {
      result.first = extractor.ExtractAsync(image.View());
      const Features turned = extractor.Extract(QuarterTurn(image).View());
      result.second += matcher.Verify(matcher.Match(result.first, turned), Model::kHomography).InlierCount();
    }
    return result;
  };
  std::vector<std::future<std::pair<Features, int>>> threads(8);
  for (int i = 0; i < 8; ++i) threads[i] = std::async(std::launch::async, work, i);
  for (int i = 0; i < 8; ++i) {
    const auto [features, inliers] = threads[i].get();
    const auto serial = work(i);
    CHECK(SameBytes(features, serial.first));
    CHECK(inliers == serial.second);
    CHECK(inliers > 75);
  }
}

TEST_CASE("100 runs give the same bytes while another extractor is busy", "[slow]") {
  const int pattern = GENERATE(0, 1, 2);
  const Image image = pattern == 0   ? Noise(200, 150)
                      : pattern == 1 ? DotGrid(200, 150, 9, 3)
                                     : Checkerboard(200, 150, 6);
  std::atomic<bool> done = false;
  auto busy = std::async(std::launch::async, [&] {
    const Image other = Noise(300, 200, 2);
    for (Extractor extractor({}, TestDevice()); !done;) extractor.Extract(other.View());
  });
  Extractor extractor(Budget(GENERATE(3, 2048)), TestDevice());
  const Features first = extractor.Extract(image.View());
  int same = 0;
  for (int run = 0; run < 100; ++run) same += SameBytes(first, extractor.Extract(image.View())) ? 1 : 0;
  done = true;
  busy.get();
  CHECK(first.Size() > 0);
  CHECK(same == 100);
}

TEST_CASE("The CPU's results do not depend on the number of threads") {
  const Image image = Texture(400, 300);
  const Options options = Budget(1000, GENERATE(Preset::kFast, Preset::kStandard));
  CHECK(SameBytes(Extractor(options, Device::Cpu(1)).Extract(image.View()),
                  Extractor(options, Device::Cpu(5)).Extract(image.View())));
}

TEST_CASE("Results can be made empty with braces") {
  const Features features{};
  const Matches matches{};
  const Geometry geometry{};
  CHECK((features.Size() == 0 && features.Keypoints() == nullptr));
  CHECK((matches.Size() == 0 && matches.Pairs() == nullptr));
  CHECK((geometry.Size() == 0 && !geometry.Matrix()));
}

TEST_CASE("A profile names the stages") {
  const std::vector<StageTime> stages = Extractor({}, TestDevice()).Profile(Texture(200, 150).View());
  REQUIRE(stages.size() >= 4);
  CHECK(stages.back().name == "describe");
}
