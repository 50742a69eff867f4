// docs/conventions.md, against answers that neither back end computes.
#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>

#include "support/features.hpp"
#include "support/random.hpp"

using namespace cudasift;
using namespace support;

namespace {

double AngleBetween(double a, double b) { return std::abs(std::remainder(a - b, 2 * M_PI)); }

// The image blurred at one pixel, by a plain convolution.
double Blurred(const FloatImage& image, int x, int y, double sigma) {
  const int radius = static_cast<int>(6 * sigma);
  double sum = 0;
  double weights = 0;
  for (int dy = -radius; dy <= radius; ++dy) {
    for (int dx = -radius; dx <= radius; ++dx) {
      const double weight = std::exp(-(dx * dx + dy * dy) / (2 * sigma * sigma));
      sum += weight * image.At(x + dx, y + dy);
      weights += weight;
    }
  }
  return sum / weights;
}

FloatImage Ramp(double angle) {
  return Paint<float>(
      129, 129, [&](int x, int y) { return 128 + (x - 64) * std::cos(angle) + (y - 64) * std::sin(angle); });
}

}  // namespace

TEST_CASE("A blob is found at its subpixel place, without a shift") {
  const Preset preset = GENERATE(from_range(kPresets));
  const double sigma = GENERATE(2.3, 4.0);
  CAPTURE(preset, sigma);
  Extractor extractor(Budget(1, preset), TestDevice());
  Random random(1);
  constexpr int kTrials = 16;
  Point bias{0, 0};
  for (int trial = 0; trial < kTrials; ++trial) {
    const Blob blob{random.Real(44, 52), random.Real(36, 44), sigma, 100};
    const Features features = extractor.Extract(Blobs(96, 80, {blob}).View());
    REQUIRE(features.Size() == 1);
    const Keypoint point = features.Keypoints()[0];
    CHECK(std::hypot(point.x - blob.x, point.y - blob.y) < 0.06 * sigma);
    bias = {bias.x + (point.x - blob.x) / kTrials, bias.y + (point.y - blob.y) / kTrials};
  }
  CHECK(std::hypot(bias.x, bias.y) < 0.05);
}

TEST_CASE("No size of blob falls between two octaves") {
  Options options = Budget(1);
  options.threshold = 3;
  options.base_sigma = GENERATE(1.2F, 1.6F);
  options.input_blur = GENERATE(0.0F, 0.5F);
  Extractor extractor(options, TestDevice());
  for (int step = 0; step < 70; ++step) {  // an octave, in steps of 1%
    const double sigma = 3 * std::pow(1.01, step);
    CAPTURE(options.base_sigma, options.input_blur, sigma);
    CHECK(extractor.Extract(Blobs(96, 80, {{48.3, 40.2, sigma, 100}}).View()).Size() == 1);
  }
}

TEST_CASE("Scale and response are those of a plain difference of Gaussians") {
  const double sigma = GENERATE(2.0, 3.0, 5.0, 9.0);
  const double contrast = GENERATE(90, -90);
  const FloatImage image = Blobs(160, 160, {{80, 80, sigma, contrast}});
  const Keypoint point = Extract(image.View(), Budget(1)).Keypoints()[0];
  const double step = std::cbrt(2.0);
  CHECK(point.scale == Approx(sigma / std::sqrt(step)).epsilon(0.04));
  CHECK(
      point.response ==
      Approx(Blurred(image, 80, 80, step * point.scale) - Blurred(image, 80, 80, point.scale)).epsilon(0.03));
  CHECK(point.response * contrast < 0);
}

TEST_CASE("A blob centred between two pixels is found once") {
  Options options;
  options.threshold = 5;
  const Features features = Extract(Blobs(64, 64, {{31.5, 31.5, 2, 100}}).View(), options);
  REQUIRE(features.Size() == 1);
  CHECK(features.Keypoints()[0].x == Approx(31.5).margin(0.1));
}

TEST_CASE("The angle is that of the gradient, clockwise on screen") {
  const double angle = GENERATE(0.0, 0.7, M_PI / 2, M_PI, 4.0, 6.2);
  const Preset preset = GENERATE(Preset::kFast, Preset::kStandard, Preset::kClassic);
  Extractor extractor(PresetOptions(preset), TestDevice());
  const Keypoint point{64, 64, 3};
  const Features features = extractor.Describe(Ramp(angle).View(), &point, 1, Frames::kEstimate);
  CHECK(AngleBetween(features.Keypoints()[0].angle, angle) < (preset == Preset::kClassic ? 0.1 : 0.02));
}

TEST_CASE("Bins turn anticlockwise on screen, as OpenCV's and COLMAP's do") {
  const int eighths = GENERATE(range(0, 8));
  const Preset preset = GENERATE(Preset::kStandard, Preset::kClassic);
  const Keypoint point{64, 64, 3};
  const Features features =
      Extractor(PresetOptions(preset), TestDevice()).Describe(Ramp(-eighths * M_PI / 4).View(), &point, 1);
  for (int i = 0; i < kDescriptorSize; ++i) {
    const int value = features.Descriptors()[i];
    CHECK((i % 8 == eighths ? value > 80 : value < 6));
  }
}

TEST_CASE("Cells run row by row") {
  const int cell = GENERATE(range(0, 16));
  const int row = cell / 4;
  const FloatImage image = Blobs(129, 129, {{64 + 12 * (cell % 4 - 1.5), 64 + 12 * (row - 1.5), 2, 100}});
  const Keypoint point{64, 64, 4};
  const Features features =
      Extractor(PresetOptions(Preset::kStandard), TestDevice()).Describe(image.View(), &point, 1);
  std::vector<int> sums(16);
  for (int i = 0; i < kDescriptorSize; ++i) sums[i / 8] += features.Descriptors()[i];
  CHECK(std::max_element(sums.begin(), sums.end()) - sums.begin() == cell);
}

TEST_CASE("Turned and mirrored images give the same features, without a shift") {
  const Preset preset = GENERATE(Preset::kFast, Preset::kQuality, Preset::kStandard);
  const Image image = Texture(257, 193);
  const Features original = Extract(image.View(), Budget(300, preset));
  const auto check = [&](const Image& changed, bool mirrored, const auto& restore) {
    const Features features = Extract(changed.View(), Budget(300, preset));
    std::vector<Keypoint> points = KeypointsOf(features);
    for (Keypoint& point : points) point = restore(point.x, point.y);
    const Features restored(Device::Cpu(), features.Size(), points.data(), features.Descriptors());
    CHECK(ShareFound(original, restored, 0.02, mirrored ? 0 : 0.99) > 0.95);
  };
  check(QuarterTurn(image), false, [](float x, float y) { return Keypoint{y, 192 - x}; });
  check(QuarterTurn(QuarterTurn(image)), false, [](float x, float y) { return Keypoint{256 - x, 192 - y}; });
  check(Mirror(image), true, [](float x, float y) { return Keypoint{256 - x, y}; });
}

TEST_CASE("The affine shape is long where the blob is") {
  const double angle = GENERATE(0.0, 0.6, 2.0);
  const FloatImage image = Blobs(128, 128, {{64, 64, 7, 100, 2, angle}});
  const Keypoint point = Extract(image.View(), Budget(1, Preset::kQuality)).Keypoints()[0];
  const auto stretch = [&](double x, double y) {
    return std::hypot(point.shape[0] * x + point.shape[1] * y, point.shape[2] * x + point.shape[3] * y);
  };
  CHECK(stretch(std::cos(angle), std::sin(angle)) > 1.05);
  CHECK(stretch(-std::sin(angle), std::cos(angle)) < 0.95);
}

TEST_CASE("Float descriptors have unit length, and the bytes are 512 times them") {
  Options options = Budget(200);
  options.descriptors = Descriptors::kBytesAndFloats;
  const Image image = Texture(200, 150);
  const Features root = Extract(image.View(), options);
  options.norm = Norm::kL2;
  const Features plain = Extract(image.View(), options);
  REQUIRE(root.Size() == 200);
  double worst = 0;
  for (int first = 0; first < root.Size() * kDescriptorSize; first += kDescriptorSize) {
    double sum = 0;
    double squares = 0;
    for (int i = first; i < first + kDescriptorSize; ++i) {
      sum += plain.FloatDescriptors()[i];
      squares += std::pow(plain.FloatDescriptors()[i], 2);
    }
    CHECK(squares == Approx(1).margin(1e-4));
    for (int i = first; i < first + kDescriptorSize; ++i) {
      const double value = root.FloatDescriptors()[i];
      worst = std::max({worst, std::abs(std::min(512 * value, 255.0) - root.Descriptors()[i]),
                        512 * std::abs(value - std::sqrt(plain.FloatDescriptors()[i] / sum))});
    }
  }
  CHECK(worst <= 0.5);
}
