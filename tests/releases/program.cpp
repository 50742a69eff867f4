// Compiled with a release's headers, and with them its struct layouts, defaults and inline functions.
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <cudasift/sift.hpp>
#include <iostream>
#include <string>

using namespace cudasift;

namespace {

constexpr int kSide = 160;
constexpr int kShift = 16;
constexpr int kCount = 150;

void Check(bool holds, const char* claim) {
  if (!holds) throw std::runtime_error(claim);
}
#define CHECK(claim) Check(claim, #claim)

std::vector<std::uint8_t> Squares() {
  std::vector<std::uint8_t> pixels(std::size_t{kSide} * kSide);
  for (std::uint32_t i = 0; i < pixels.size(); ++i) {
    const std::uint32_t square = (i / kSide / 4 * kSide + i % kSide / 4) * 2654435761U;
    pixels[i] = static_cast<std::uint8_t>((square ^ square >> 15U) * 2246822519U >> 24U);
  }
  return pixels;
}

bool SameDescriptors(const Features& a, const Features& b) {
  return a.Size() == kCount && b.Size() == kCount &&
         std::memcmp(a.Descriptors(), b.Descriptors(), std::size_t{kCount} * kDescriptorSize) == 0;
}

void CheckShift(const Geometry& geometry) {
  const Matrix3 found = geometry.Matrix().value_or(Matrix3{});
  CHECK(geometry.InlierCount() > 0.9 * geometry.Size());
  CHECK(std::abs(found[2] - kShift) < 0.2 && std::abs(found[5]) < 0.2);
}

void Match(Device device, const Features& a, const Features& b) {
  Matcher matcher(device);
  const Matches matches = matcher.Match(a, b);
  CHECK(matches.Size() > kCount / 2 && matches.Distances()[0] < 0.7F);
  CHECK(matcher.Match({{a, b}, {b, b}}, {0.8F, 0.7F, false})[1].Size() == kCount);
  const Geometry geometry = matcher.Verify(matches, Model::kHomography);
  CheckShift(geometry);
  CHECK(matcher.MatchGuided(a, b, {Model::kHomography, *geometry.Matrix()}).Size() > kCount / 2);

  const float from[] = {0, 0, 90, 0, 0, 70, 80, 90, 30, 40, 60, 15};
  const float to[] = {16, 0, 106, 0, 16, 70, 96, 90, 46, 40, 76, 15};
  CheckShift(matcher.Verify(from, to, 6, Model::kHomography, {1, 100, 6, 7}));
}

void Run(Device device) {
  CHECK(!QueryDevice(device).name.empty() && std::stoi(Version()) >= CUDASIFT_VERSION_MAJOR);
  const std::vector<std::uint8_t> pixels = Squares();
  const std::vector<ImageView> views = {{&pixels[kShift], kSide - kShift, kSide, kSide},
                                        {pixels.data(), kSide, kSide}};
  for (Options options : {Options(), PresetOptions(ParsePreset("quality"))}) {
    options.max_features = kCount;
    Extractor extractor(options, device);
    CHECK(extractor.GetOptions().cell_width == options.cell_width);
    const std::vector<Features> batch = extractor.ExtractAsync(views);
    const Features& first = batch[0];
    CHECK(SameDescriptors(first, extractor.Extract(views[0])));
    CHECK(SameDescriptors(first, extractor.Describe(views[0], first.Keypoints(), kCount)));
    CHECK(SameDescriptors(first, Features(device, kCount, nullptr, first.Descriptors()).To(Device::Cpu())));
    CHECK(SameDescriptors(first, ExtractSplit(views[0], {device}, options, {2, 100})));
    CHECK(extractor.Profile(views[0]).back().name == "describe");
    Match(device, first, batch[1]);
  }
  try {
    Extractor({}, device).Extract(ImageView());
    Check(false, "an image without pixels is refused");
  } catch (const Error& error) {
    CHECK(error.Code() == ErrorCode::kInvalidArgument);
  }
}

}  // namespace

int main() {
  try {
    const char* name = std::getenv("CUDASIFT_TEST_DEVICE");
    const bool gpu = name != nullptr && std::string(name) == "gpu";
    if (gpu && !WhyNoGpu().empty() && std::getenv("CUDASIFT_REQUIRE_GPU") == nullptr) return 77;
    Run(gpu ? Device::Gpu() : Device::Cpu());
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::cout << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
