// Consensus, alignment, tilted views and the call that joins them, against rendered truth.
#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>
#include <limits>
#include <set>

#include "support/features.hpp"
#include "support/random.hpp"

using namespace cudasift;
using namespace support;

namespace {

constexpr int kWidth = 240;
constexpr int kHeight = 180;
constexpr int kBudget = 600;

ImageMatchOptions With(Effort effort) { return {effort, kBudget}; }

Image Noisy(const Image& image, int amplitude) {
  Random random(7);
  return Paint(image.width, image.height, [&](int x, int y) {
    return std::clamp(image.At(x, y) + random.Byte() % (2 * amplitude + 1) - amplitude, 0, 255);
  });
}

// Each pixel is the mean of `tilt` in a row, as a plane looks from the side.
struct Squeezed {
  Squeezed(const Image& front, int tilt)
      : image(Paint(front.width / tilt, front.height,
                    [&](int x, int y) {
                      int sum = 0;
                      for (int i = 0; i < tilt; ++i) sum += front.At(tilt * x + i, y);
                      return sum / tilt;
                    })),
        truth{1.0 / tilt, 0, 0.5 / tilt - 0.5, 0, 1, 0, 0, 0, 1} {}

  Image image;
  Matrix3 truth;
};

// `own`, and in random places a copy of every `step`-th feature of the other image.
Features WithDecoys(const Features& own, const Features& other, int step) {
  std::vector<Keypoint> points = KeypointsOf(own);
  std::vector<std::uint8_t> bytes(own.Descriptors(), own.Descriptors() + points.size() * kDescriptorSize);
  Random random(step);
  for (int i = 0; i < other.Size(); i += step) {
    points.push_back({static_cast<float>(random.Byte()), static_cast<float>(random.Byte())});
    const std::uint8_t* descriptor = other.Descriptors() + i * kDescriptorSize;
    bytes.insert(bytes.end(), descriptor, descriptor + kDescriptorSize);
  }
  return {TestDevice(), static_cast<int>(points.size()), points.data(), bytes.data()};
}

struct Pair {
  Matrix3 truth = ViewChange(kWidth, kHeight, 0.6, 0.85, 0.2);
  Image a = Texture(kWidth, kHeight);
  Image b = Warp(a, truth);
};

}  // namespace

TEST_CASE("consensus finds more true matches than the ratio test, each feature once") {
  const Pair pair;
  const Features a = Extract(pair.a.View(), Budget(kBudget));
  const Features b = Extract(Noisy(pair.b, 20).View(), Budget(kBudget));
  Matcher matcher(TestDevice());
  const Matches grown = matcher.MatchByConsensus(a, b);
  const int by_ratio = CountCorrect(a, b, matcher.Match(a, b), pair.truth);
  CHECK(CountCorrect(a, b, matcher.MatchByConsensus(a, b, {0}), pair.truth) > by_ratio);
  CHECK(CountCorrect(a, b, grown, pair.truth) > 0.8 * grown.Size());

  std::set<int> partners;
  for (int i = 0; i < grown.Size(); ++i) {
    const Match match = grown.Pairs()[i];
    REQUIRE((i == 0 || grown.Pairs()[i - 1].a < match.a));
    REQUIRE(partners.insert(match.b).second);
    const double distance = grown.Distances()[i];
    REQUIRE(1 - distance * distance / 2 == Approx(Cosine(a, match.a, b, match.b)).margin(0.01));
  }
  const std::optional<Matrix3> fitted = matcher.Verify(grown, Model::kHomography).Matrix();
  CHECK(CornerError(fitted.value_or(Matrix3{}), pair.truth, kWidth, kHeight) < 1);
}

TEST_CASE("growth finds the matches that are not nearest neighbours in either direction") {
  const Pair pair;
  const Features plain_a = Extract(pair.a.View(), Budget(kBudget));
  const Features plain_b = Extract(pair.b.View(), Budget(kBudget));
  const Features a = WithDecoys(plain_a, plain_b, 1);
  const Features b = WithDecoys(plain_b, plain_a, 2);
  Matcher matcher(TestDevice());
  const int seeds = CountCorrect(a, b, matcher.MatchByConsensus(a, b, {0}), pair.truth);
  REQUIRE(seeds > 50);
  CHECK(CountCorrect(a, b, matcher.MatchByConsensus(a, b), pair.truth) > 1.5 * seeds);
}

TEST_CASE("consensus takes any features, and gives nothing for those that have no layout") {
  const Features sound = Extract(Texture(kWidth, kHeight).View(), Budget(200));
  Matcher matcher(TestDevice());
  CHECK(matcher.MatchByConsensus(sound, sound).Size() > 150);
  CHECK(matcher.MatchByConsensus(sound, {}).Size() == 0);
  CHECK(matcher.MatchByConsensus({}, sound).Size() == 0);
  CHECK(matcher.MatchByConsensus({}, {}).Size() == 0);
  const Features placeless(TestDevice(), sound.Size(), nullptr, sound.Descriptors());
  CHECK(matcher.MatchByConsensus(placeless, placeless).Size() == 0);

  std::vector<Keypoint> points = KeypointsOf(sound);
  points[0].x = std::numeric_limits<float>::quiet_NaN();
  points[1].y = std::numeric_limits<float>::infinity();
  points[2].scale = 0;
  points[3].angle = std::numeric_limits<float>::quiet_NaN();
  points[4].x = -3e37F;
  const Features damaged(TestDevice(), sound.Size(), points.data(), sound.Descriptors());
  for (const Matches& matches :
       {matcher.MatchByConsensus(damaged, sound), matcher.MatchByConsensus(sound, damaged)}) {
    REQUIRE(matches.Size() > 150);
    CHECK(matches.Pairs()[0].a > 4);
  }
}

TEST_CASE("alignment brings displaced keypoints back, under a gain and an offset") {
  const Pair pair;
  const Image darker = Paint(kWidth, kHeight, [&](int x, int y) { return 30 + pair.b.At(x, y) / 2; });
  std::vector<Keypoint> in_a;
  std::vector<Keypoint> in_b;
  for (int y = 60; y < 120; y += 10) {
    for (int x = 80; x < 160; x += 10) {
      const Point to = Project(pair.truth, x, y);
      in_a.push_back({static_cast<float>(x), static_cast<float>(y), 2});
      in_b.push_back({static_cast<float>(to.x + 0.8), static_cast<float>(to.y - 0.6), 1.8F, 0.5F});
    }
  }
  const int count = static_cast<int>(in_a.size());
  ImageMatcher matcher(TestDevice());
  const PointMatches aligned = matcher.Align(pair.a.View(), darker.View(), in_a.data(), in_b.data(), count);
  REQUIRE(aligned.Size() == count);
  CHECK(Errors(aligned, pair.truth)[count / 2] < 0.06);
  CHECK(CountWithin(aligned, pair.truth, 0.2) >= count - 2);
  CHECK(aligned.Scores()[0] > 0.9);

  in_b[0].x = -50;
  const PointMatches outside = matcher.Align(pair.a.View(), darker.View(), in_a.data(), in_b.data(), 1);
  CHECK((outside.Scores()[0] == 0 && outside.PointsB()[0] == -50));
  const PointMatches flat =
      matcher.Align(pair.a.View(), Image(kWidth, kHeight, 9).View(), &in_a[1], &in_b[1], 1);
  CHECK((flat.Scores()[0] == 0 && flat.PointsB()[0] == in_b[1].x));
  CHECK(matcher.Align(pair.a.View(), darker.View(), nullptr, nullptr, 0).Size() == 0);
}

TEST_CASE("a tilted view's features come back to their place and shape in the image") {
  const FloatImage image = Blobs(160, 120, {{70.3, 55.6, 9, 90, 2.2, std::atan(1.0)}});
  ImageMatcher matcher(TestDevice());
  const Features own = matcher.ExtractTilted(image.View(), {0, 8});
  const Features all = matcher.ExtractTilted(image.View(), {1, 8});
  CHECK(IsPrefix(own, all));
  CHECK(AreSound(all, 160, 120));
  const std::vector<Keypoint> points = KeypointsOf(all);
  // In the view that is squeezed along it the blob is round, so its shape there is the squeeze's inverse.
  CHECK(std::any_of(points.begin() + own.Size(), points.end(), [](const Keypoint& point) {
    return std::hypot(point.x - 70.3, point.y - 55.6) < 0.15 &&
           std::abs(point.shape[0] - point.shape[3]) < 0.05 && std::abs(point.shape[1] - 0.40) < 0.05 &&
           std::abs(point.shape[2] - point.shape[1]) < 1e-4;
  }));
}

TEST_CASE("each effort matches a pair, and alignment makes the matches more exact") {
  const Pair pair;
  ImageMatcher matcher(TestDevice());
  const PointMatches fast = matcher.Match(pair.a.View(), pair.b.View(), With(Effort::kFast));
  const PointMatches thorough = matcher.Match(pair.a.View(), pair.b.View(), With(Effort::kThorough));
  REQUIRE(CountWithin(fast, pair.truth, 2) > 100);
  REQUIRE(CountWithin(thorough, pair.truth, 2) > CountWithin(fast, pair.truth, 2));
  CHECK(CountWithin(thorough, pair.truth, 2) > 0.98 * thorough.Size());
  CHECK(Errors(thorough, pair.truth)[thorough.Size() / 2] < Errors(fast, pair.truth)[fast.Size() / 2] / 2);
  CHECK_FALSE(thorough.Matrix());

  const PointMatches verified =
      matcher.Match(pair.a.View(), pair.b.View(), Model::kHomography, With(Effort::kThorough), {0.1F});
  const Matrix3 fitted = verified.Matrix().value_or(Matrix3{});
  CHECK(CornerError(fitted, pair.truth, kWidth, kHeight) < 0.2);
  CHECK(verified.Size() < thorough.Size());
  CHECK(CountWithin(verified, fitted, 0.101) == verified.Size());
}

TEST_CASE("only tilted views match a plane that is seen from far to the side", "[slow]") {
  const Image front = Texture(480, 160);
  const Squeezed side(front, 6);
  ImageMatcher matcher(TestDevice());
  CHECK(matcher.Match(front.View(), side.image.View(), With(Effort::kThorough)).Size() < 15);
  const PointMatches found = matcher.Match(front.View(), side.image.View(), With(Effort::kExtreme));
  CHECK(CountWithin(found, side.truth, 1) > std::max(100.0, 0.95 * found.Size()));
}

TEST_CASE("unrelated, flat and tiny images have no matches and no model") {
  ImageMatcher matcher(TestDevice());
  const Image a = Texture(120, 90, 1);
  for (const Image& b : {Texture(120, 90, 2), Image(40, 30, 77), Noise(1, 1), Noise(50, 1), Noise(2, 33)}) {
    CHECK(matcher.Match(a.View(), b.View(), With(Effort::kThorough)).Size() == 0);
    const PointMatches found = matcher.Match(b.View(), a.View(), Model::kHomography, With(Effort::kFast));
    CHECK((found.Size() == 0 && !found.Matrix()));
  }
  CHECK(matcher.Match(Noise(1, 1).View(), Noise(37, 2).View(), With(Effort::kExtreme)).Size() == 0);
}

TEST_CASE("image matches keep their bytes, whatever came before and with any number of threads") {
  const Pair pair;
  ImageMatcher matcher(TestDevice());
  const ImageMatchOptions options{Effort::kExtreme, 300};
  const PointMatches first = matcher.Match(pair.a.View(), pair.b.View(), options);
  REQUIRE(first.Size() > 100);
  matcher.Match(Texture(300, 200).View(), pair.a.View(), With(Effort::kThorough));
  for (int run = 0; run < (TestDevice().IsGpu() ? 20 : 1); ++run)
    REQUIRE(SamePoints(first, matcher.Match(pair.a.View(), pair.b.View(), options)));
  ImageMatcher other(TestDevice().IsGpu() ? TestDevice() : Device::Cpu(3));
  CHECK(SamePoints(first, other.Match(pair.a.View(), pair.b.View(), options)));
}

TEST_CASE("image matching follows masks, sample types, strides and resizing") {
  const Pair pair;
  ImageMatcher matcher(TestDevice());
  const ImageMatchOptions options = With(Effort::kThorough);
  const PointMatches plain = matcher.Match(pair.a.View(), pair.b.View(), options);

  const auto deep =
      Paint<std::uint16_t>(kWidth + 3, kHeight, [&](int x, int y) { return 257 * pair.b.At(x % kWidth, y); });
  const ImageView strided{deep.pixels.data(), kWidth, kHeight, std::size_t{2} * deep.width,
                          SampleType::kUint16};
  CHECK(SamePoints(plain, matcher.Match(pair.a.View(), strided, options)));

  const Image mask = Paint(kWidth, kHeight, [](int x, int /*y*/) { return x < 150 ? 1 : 0; });
  ImageView a = pair.a.View();
  ImageView b = pair.b.View();
  a.mask = b.mask = mask.pixels.data();
  const PointMatches masked = matcher.Match(a, b, {Effort::kExtreme, 300});
  REQUIRE(masked.Size() > 50);
  for (int i = 0; i < masked.Size(); ++i)
    REQUIRE(std::max(masked.PointsA()[2 * i], masked.PointsB()[2 * i]) <= 149.5);

  ImageView half = pair.a.View();
  half.resized_width = kWidth / 2;
  half.resized_height = kHeight / 2;
  const PointMatches resized = matcher.Match(pair.a.View(), half, options);
  CHECK(CountWithin(resized, {0.5, 0, -0.25, 0, 0.5, -0.25, 0, 0, 1}, 0.15) >
        std::max(50.0, 0.9 * resized.Size()));
}

TEST_CASE("image matching follows the options of extraction, and a guide") {
  const Image a = Texture(kWidth, kHeight);
  const Matrix3 truth = ViewChange(kWidth, kHeight, 1.5, 1);
  const Image b = Warp(a, truth);
  ImageMatcher matcher(TestDevice());
  ImageMatchOptions options = With(GENERATE(Effort::kFast, Effort::kThorough));
  const int plain = matcher.Match(a.View(), b.View(), options).Size();
  Options extraction;
  options.extraction = &extraction;
  options.fixed_upscale = true;
  CHECK(matcher.Match(a.View(), b.View(), options).FeatureCounts()[0] ==
        Extract(a.View(), Budget(kBudget)).Size());
  extraction.upright = true;
  CHECK(matcher.Match(a.View(), b.View(), options).Size() < plain / 10);

  const Image noisy = Noisy(b, 50);
  options = With(options.effort);
  const int unguided = CountWithin(matcher.Match(a.View(), noisy.View(), options), truth, 3);
  const Guide guide{Model::kHomography, truth};
  options.guide = &guide;
  CHECK(CountWithin(matcher.Match(a.View(), noisy.View(), options), truth, 3) > unguided);
}

TEST_CASE("keypoints far from all others change no match by consensus") {
  const Image a = Texture(kWidth, kHeight);
  const Features first = Extract(a.View(), Budget(kBudget));
  const Features second = Extract(Warp(a, ViewChange(kWidth, kHeight, 0.3, 1.1)).View(), Budget(kBudget));
  const auto with_stray = [&](float x) {
    std::vector<Keypoint> points = KeypointsOf(second);
    points.front().x = x;
    const Features moved(TestDevice(), second.Size(), points.data(), second.Descriptors());
    return Matcher(TestDevice()).MatchByConsensus(first, moved).Size();
  };
  REQUIRE(with_stray(NAN) > 100);
  CHECK(with_stray(60000) == with_stray(NAN));
}

TEST_CASE("an image matcher names a wrong argument, and still works") {
  const Image image = Texture(100, 80);
  const ImageView view = image.View();
  ImageMatcher matcher(TestDevice());
  const auto rejects = [](const char* words, const std::function<void()>& work) {
    return Fails(ErrorCode::kInvalidArgument, words, work);
  };
  const Keypoint scaleless{0, 0, 0};
  CHECK(rejects("effort", [&] { matcher.Match(view, view, {static_cast<Effort>(3)}); }));
  CHECK(rejects("max_features", [&] { matcher.Match(view, view, {Effort::kFast, 0}); }));
  CHECK(rejects("reserved", [&] {
    matcher.Match(view, view, {Effort::kFast, 9, nullptr, nullptr, false, {1}});
  }));
  CHECK(rejects("null", [&] { matcher.Match(view, {nullptr, 9, 9}); }));
  CHECK(rejects("levels", [&] { matcher.ExtractTilted(view, {4}); }));
  CHECK(rejects("growth_rounds", [&] { Matcher(TestDevice()).MatchByConsensus({}, {}, {-1}); }));
  CHECK(rejects("descriptors", [&] {
    Matcher(TestDevice()).MatchByConsensus({TestDevice(), 1, nullptr, nullptr}, {});
  }));
  CHECK(rejects("positive scale", [&] { matcher.Align(view, view, &scaleless, &scaleless, 1); }));
  CHECK(rejects("thorough", [] { ParseEffort("hard"); }));
  CHECK(Fails(ErrorCode::kLimitExceeded, "131072", [&] {
    matcher.Match(view, view, {Effort::kThorough, 1 << 20});
  }));
  CHECK(matcher.Match(view, view, With(ParseEffort("thorough"))).Size() > 50);
}

TEST_CASE("a GPU and the CPU find nearly the same image matches", "[gpu]") {
  const Pair pair;
  const PointMatches gpu =
      ImageMatcher(TestDevice()).Match(pair.a.View(), pair.b.View(), With(Effort::kExtreme));
  const PointMatches cpu =
      ImageMatcher(Device::Cpu()).Match(pair.a.View(), pair.b.View(), With(Effort::kExtreme));
  CHECK(gpu.Size() == Approx(cpu.Size()).epsilon(0.05));
  CHECK(Errors(gpu, pair.truth)[gpu.Size() / 2] ==
        Approx(Errors(cpu, pair.truth)[cpu.Size() / 2]).epsilon(0.1));
}
