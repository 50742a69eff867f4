// What image matching takes as evidence of one scene: not letters, like windows, a caption or a logo.
#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>
#include <string>

#include "support/features.hpp"
#include "support/random.hpp"

using namespace cudasift;
using namespace support;

namespace {

constexpr int kWidth = 320;
constexpr int kHeight = 240;

// Lines of words from a vocabulary of 16, in an alphabet of 8 letters.
Image Page(std::uint32_t seed) {
  constexpr int kLetter = 10;
  constexpr int kLine = 16;
  const Image alphabet = Noise(8 * 3, 4, 77);  // 3 x 4 dots a letter
  Image page(kWidth, kHeight, 235);
  Random text(seed);
  for (int top = 4; top + kLine < kHeight; top += kLine) {
    for (int left = text.Int(0, 9); left + 2 * kLetter < kWidth; left += kLetter) {
      Random word(text.Int(1, 16));
      for (int length = word.Int(2, 5); length > 0 && left + kLetter < kWidth; --length, left += kLetter) {
        const int letter = word.Int(0, 7);
        for (int i = 0; i < 9 * 12; ++i)
          page.At(left + i % 9, top + i / 9) = alphabet.At(3 * letter + i % 9 / 3, i / 27) < 128 ? 20 : 235;
      }
    }
  }
  return page;
}

// Equal windows on a wall of faint texture.
Image Wall(std::uint32_t seed) {
  const Image plaster = Texture(kWidth, kHeight, seed);
  const Image window = Texture(30, 36, 99);
  return Paint(kWidth, kHeight, [&](int x, int y) {
    return x % 45 < 30 && y % 48 < 36 ? window.At(x % 45, y % 48) / 2 : 170 + plaster.At(x, y) / 8;
  });
}

Image Stamped(Image photo, int left, int top, int width, int height) {
  const Image stamp = Texture(width, height, 50);
  for (int i = 0; i < width * height; ++i)
    photo.At(left + i % width, top + i / width) = stamp.At(i % width, i / width);
  return photo;
}

Image WithCaption(const Image& photo) { return Stamped(photo, 0, kHeight - 22, kWidth, 22); }

Image Cropped(const Image& image, int left, int top, int width, int height) {
  return Paint(width, height, [&](int x, int y) { return image.At(left + x, top + y); });
}

PointMatches MatchImages(const Image& a, const Image& b, Effort effort = Effort::kThorough,
                         int budget = 2000) {
  return ImageMatcher(TestDevice()).Match(a.View(), b.View(), Model::kHomography, {effort, budget});
}

void CheckModel(const PointMatches& found, const Matrix3& truth, int width = kWidth, int height = kHeight) {
  REQUIRE(found.Matrix());
  CHECK(CornerError(*found.Matrix(), truth, width, height) < 1);
  CHECK(std::string(found.WhyEmpty()).empty());
}

}  // namespace

TEST_CASE("Pages of other text and like walls do not match, but another view of one does") {
  const auto scene = GENERATE(&Page, &Wall);
  const Matrix3 turn = ViewChange(kWidth, kHeight, 0.2, 0.9);
  const Image first = scene(1);
  const Image other = Warp(scene(2), turn);
  const PointMatches none =
      ImageMatcher(TestDevice()).Match(first.View(), other.View(), {Effort::kThorough, 2000});
  CHECK(none.Size() == 0);
  CHECK(std::string(none.WhyEmpty()) == "no consensus");
  CHECK(!MatchImages(first, scene(2), Effort::kFast).Matrix());
  CHECK(MatchImages(first, other, Effort::kExtreme).Size() == 0);
  const Options quality = Budget(2000, Preset::kQuality);
  CHECK(Matcher(TestDevice())
            .MatchByConsensus(Extract(first.View(), quality), Extract(other.View(), quality))
            .Size() == 0);

  const PointMatches found = MatchImages(first, Warp(first, turn));
  CheckModel(found, turn);
  CHECK(found.Size() > 300);
}

TEST_CASE("Pages that overlap in part do not match on the like words outside the overlap") {
  const Effort effort = GENERATE(Effort::kThorough, Effort::kExtreme);
  constexpr int kShift = kWidth / 2;
  const auto joined = [](const Image& left, const Image& right) {
    return Paint(kWidth, kHeight,
                 [&](int x, int y) { return x < kShift ? left.At(x + kShift, y) : right.At(x - kShift, y); });
  };
  const Matrix3 turn = ViewChange(kWidth, kHeight, 0.1, 0.95);
  const Image first = Page(1);
  const PointMatches found =
      ImageMatcher(TestDevice())
          .Match(first.View(), Warp(joined(first, Page(2)), turn).View(), {effort, 2000});
  REQUIRE(found.Size() > 300);
  const int wrong = found.Size() - CountWithin(found, Product(turn, {1, 0, -kShift, 0, 1, 0, 0, 0, 1}), 3);
  CHECK(wrong <= found.Size() / 100);
}

TEST_CASE("A page does not match the negative of another by their lines", "[slow]") {
  const auto negative = [](const Image& page) {
    return Paint(kWidth, kHeight, [&](int x, int y) { return 255 - page.At(x, y); });
  };
  CHECK(MatchImages(Page(1), negative(Page(2))).Size() == 0);
  CheckModel(MatchImages(Page(1), negative(Page(1))), {1, 0, 0, 0, 1, 0, 0, 0, 1});
}

TEST_CASE("Unrelated photos do not match on a caption or a logo", "[quick]") {
  const Effort effort = GENERATE(Effort::kFast, Effort::kThorough);
  const Image a = Texture(kWidth, kHeight, 1);
  const Image b = Texture(kWidth, kHeight, 2);
  CHECK(MatchImages(WithCaption(a), WithCaption(b), effort).Size() == 0);
  const Image logo = Stamped(a, kWidth - 80, kHeight - 70, 70, 60);
  CHECK(MatchImages(logo, Stamped(Texture(400, 280, 2), 400 - 80, 280 - 70, 70, 60), effort).Size() == 0);
  // The logo alone is an object, and is found.
  CHECK(MatchImages(Texture(70, 60, 50), logo, effort).Size() >= 15);
}

TEST_CASE("A caption is left out of the matches of a true pair") {
  const Matrix3 turn = ViewChange(kWidth, kHeight, 0.5, 1.3);
  const Image a = Texture(kWidth, kHeight, 1);
  const PointMatches all =
      ImageMatcher(TestDevice())
          .Match(WithCaption(a).View(), WithCaption(Warp(a, turn)).View(), {Effort::kThorough, 2000});
  REQUIRE(all.Size() > 200);
  for (int i = 0; i < 2 * all.Size(); i += 2)
    CHECK(std::min(all.PointsA()[i + 1], all.PointsB()[i + 1]) < kHeight - 18);
}

TEST_CASE("Aligned images and a thin overlap match, also where little of them has texture") {
  const Effort effort = GENERATE(Effort::kFast, Effort::kThorough);
  const Matrix3 identity{1, 0, 0, 0, 1, 0, 0, 0, 1};
  const Image scene = Texture(2 * kWidth, kHeight, 3);
  const Image left = Cropped(scene, 0, 0, kWidth, kHeight);
  CheckModel(MatchImages(left, left, effort), identity);
  CHECK(MatchImages(left, Cropped(scene, kWidth - 45, 0, kWidth, kHeight), effort).Size() > 50);
  const auto object = [](std::uint32_t seed) {
    const Image noise = Noise(kWidth, kHeight, seed);
    return Stamped(Paint(kWidth, kHeight, [&](int x, int y) { return 120 + noise.At(x, y) / 24; }), 120, 90,
                   70, 60);
  };
  CHECK(MatchImages(object(1), object(2), effort).Size() >= 15);
}

TEST_CASE("A small image is found in a faint part of a large one") {
  const Effort effort = GENERATE(Effort::kFast, Effort::kThorough);
  const Image texture = Texture(600, 400);
  const Image large =
      Paint(600, 400, [&](int x, int y) { return x < 400 ? texture.At(x, y) : 96 + texture.At(x, y) / 4; });
  const Image part = Cropped(large, 470, 200, 100, 100);
  const PointMatches found = MatchImages(part, large, effort, 300);
  CheckModel(found, {1, 0, 470, 0, 1, 200, 0, 0, 1}, 100, 100);
  CHECK(found.FeatureCounts()[1] > 300);
  CHECK(MatchImages(large, part, effort, 300).Matrix());
}

TEST_CASE("An empty result says why") {
  const Image scene = Texture(120, 90);
  const Image flat(120, 90, 50);
  const auto why = [](const PointMatches& found) { return std::string(found.WhyEmpty()); };
  CHECK(why(MatchImages(flat, scene)) == "too few features in the first image");
  CHECK(why(MatchImages(scene, flat)) == "too few features in the second image");
  CHECK(why(MatchImages(flat, flat)) == "too few features in both images");
  CHECK(why(MatchImages(scene, Texture(120, 90, 2))) == "no consensus");
  RansacOptions too_many;
  too_many.min_inliers = 1000;
  const PointMatches found =
      ImageMatcher(TestDevice())
          .Match(scene.View(), scene.View(), Model::kAffine, {Effort::kThorough, 100}, too_many);
  CHECK(why(found) == "no model");
  CHECK(found.FeatureCounts() == std::array{100, 100});
}
