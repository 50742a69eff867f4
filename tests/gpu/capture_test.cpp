// Calls in the caller's CUDA graph.
#include <algorithm>
#include <catch2/catch.hpp>
#include <cstring>
#include <future>

#include "cudasift/c_api.h"
#include "cudasift/range.hpp"
#include "cudasift/resources.hpp"
#include "gpu/graph.hpp"
#include "gpu/memory.hpp"
#include "support/features.hpp"

using namespace cudasift;
using namespace support;

namespace {

constexpr int kWidth = 320;
constexpr int kHeight = 240;

// Each seed gives other pixels, and another number of features.
Image Frame(int seed) {
  Image frame = Texture(kWidth, kHeight, seed);
  std::fill_n(frame.pixels.begin(), seed % 3 * 40 * kWidth, 0);
  return frame;
}

// Pixels at a fixed address, and two views of them that are shifted against each other.
struct Input {
  explicit Input(Place place = Place::kDevice) : pixels(CopyTo(place, Frame(0).pixels)) {}

  void Show(const Image& frame) const {
    REQUIRE(cudaMemcpy(pixels.get(), frame.pixels.data(), frame.pixels.size(), cudaMemcpyDefault) ==
            cudaSuccess);
    REQUIRE(cudaStreamSynchronize(nullptr) == cudaSuccess);
  }
  [[nodiscard]] ImageView View(int shift = 0) const {
    return {pixels.get() + shift, kWidth - 10, kHeight, kWidth};
  }

  std::shared_ptr<std::uint8_t> pixels;
};

struct Workers {
  Workers() = default;
  explicit Workers(Stream stream) {
    extractor.SetStream(stream);
    matcher.SetStream(stream);
  }

  Extractor extractor{{}, TestDevice()};
  Matcher matcher{TestDevice()};
};

// A call of each kind that a graph can take.
struct Results {
  Results(Workers& workers, const Input& input) {
    auto& [extractor, matcher] = workers;
    features = extractor.ExtractAsync(std::vector{input.View(), input.View(7)});
    ImageView deep = input.View();
    deep.width /= 2;
    deep.type = SampleType::kUint16;
    deep.resized_width = 2 * kWidth;
    deep.resized_height = 2 * kHeight;
    features.push_back(extractor.Extract(deep));
    const Features& a = features[0];
    const Features& b = features[1];
    matches = matcher.Match({{a, b}, {b, a}});
    geometries = matcher.Verify(matches, Model::kHomography);
    matches.push_back(matcher.MatchNear(a, b, {12}));
    matches.push_back(matcher.MatchByConsensus(a, b));
    matches.push_back(matcher.Match(a, b));
    geometries.push_back(matcher.Verify(matches.back(), Model::kSimilarity));
  }

  std::vector<Features> features;
  std::vector<Matches> matches;
  std::vector<Geometry> geometries;
};

bool Same(const Matches& a, const Matches& b) {
  return a.Size() > 20 && a.Size() == b.Size() &&
         std::memcmp(a.Pairs(), b.Pairs(), a.Size() * sizeof(Match)) == 0;
}

bool Same(const Geometry& a, const Geometry& b) {
  return a.Matrix() && a.Matrix() == b.Matrix() && a.Size() == b.Size() &&
         std::equal(a.Inliers(), a.Inliers() + a.Size(), b.Inliers());
}

void CheckSame(const Results& a, const Results& b) {
  for (std::size_t i = a.geometries.size(); i-- > 0;) CHECK(Same(a.geometries[i], b.geometries[i]));
  for (std::size_t i = 0; i < a.matches.size(); ++i) CHECK(Same(a.matches[i], b.matches[i]));
  for (std::size_t i = 0; i < a.features.size(); ++i) CHECK(SameBytes(a.features[i], b.features[i]));
}

}  // namespace

TEST_CASE("Each replay gives the results of its own pixels, in every capture mode", "[gpu][capture][quick]") {
  const auto mode =
      GENERATE(cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal, cudaStreamCaptureModeRelaxed);
  const Input input(mode == cudaStreamCaptureModeRelaxed ? Place::kPinned : Place::kDevice);
  Graph graph(mode == cudaStreamCaptureModeThreadLocal ? cudaStreamDefault : cudaStreamNonBlocking);
  graph.Begin(mode);
  std::optional<Workers> workers(graph.GetStream());
  const Results captured(*workers, input);
  graph.End();
  for (int seed = 1; seed <= 4; ++seed) {
    input.Show(Frame(seed));
    Workers plain;
    const Results expected(plain, input);
    graph.Launch();
    CheckSame(captured, expected);
    const Features& first = captured.features[0];
    CHECK(CopyBack(first.DeviceSize(), 1)[0] == expected.features[0].Size());
    CHECK(Same(plain.matcher.Match(first, captured.features[1]), expected.matches.back()));
    std::vector<float> xy;
    for (const Keypoint& point : KeypointsOf(first)) xy.insert(xy.end(), {point.x, point.y});
    const auto predicted = CopyTo(Place::kDevice, xy);  // a read past its end fails
    CHECK(Same(plain.matcher.MatchNear(first, captured.features[1], {12, predicted.get()}),
               expected.matches[2]));
    if (seed == 2) workers.reset();
  }
}

TEST_CASE("A graph and its workers' later calls leave each other alone", "[gpu][capture]") {
  const Input input;
  const Input other;
  other.Show(Frame(5));
  Workers plain;
  const Results expected(plain, input);
  const Results expected_of_other(plain, other);
  Graph graph;
  Workers workers(graph.GetStream());
  const Results warm(workers, other);
  const Features reference = workers.extractor.ExtractAsync(input.View(7));  // still being computed
  graph.Begin();
  const Matches matches = workers.matcher.Match(workers.extractor.Extract(input.View()), reference);
  static_cast<void>(Results(workers, other));  // dropped, but still written
  graph.End();

  workers.extractor.SetStream(plain.extractor.GetStream());
  workers.matcher.SetStream(plain.matcher.GetStream());
  const Features large = workers.extractor.Extract(Texture(1000, 800).View());
  CHECK(workers.matcher.Match(large, large).Size() > 1000);
  for (int i = 0; i < 5; ++i) {
    for (int replay = 0; replay < 5; ++replay) graph.Launch();
    const Results beside(workers, input);
    CHECK(Same(matches, expected.matches.back()));
    CheckSame(beside, expected);
  }
  CheckSame(warm, expected_of_other);
}

TEST_CASE("A capture may fork, and one graph may read another's results", "[gpu][capture]") {
  const Input input;
  Graph first;
  Graph second;
  const Graph fork;
  Workers workers(first.GetStream());
  const Features reference = Extract(input.View(7));
  first.Begin();
  first.Fork(fork.GetStream());
  const Features features = workers.extractor.ExtractAsync(input.View());
  workers.matcher.SetStream(fork.GetStream());
  const Matches matches = workers.matcher.Match(features, reference);
  matches.OrderBefore(first.GetStream());
  first.End();

  second.Begin();
  workers.matcher.SetStream(second.GetStream());
  const Geometry geometry = workers.matcher.Verify(matches, Model::kHomography);
  second.End();
  Matcher plain(TestDevice());
  for (const int rows : {0, 100}) {
    Image frame = Frame(0);
    std::fill_n(frame.pixels.begin(), rows * kWidth, 0);
    input.Show(frame);
    const Geometry expected = plain.Verify(plain.Match(Extract(input.View()), reference), Model::kHomography);
    first.Launch();
    second.Launch();
    CHECK(Same(geometry, expected));
  }
}

TEST_CASE("Points on the GPU are read again at each replay", "[gpu][capture]") {
  std::vector<float> points(200);
  for (int i = 0; i < 200; ++i) points[i] = static_cast<float>(i * i * 37 % 501);
  const auto a = CopyTo(Place::kDevice, points);
  const auto b = CopyTo(Place::kPinned, points);
  Graph graph;
  Workers workers(graph.GetStream());
  graph.Begin();
  const Geometry geometry = workers.matcher.Verify(a.get(), b.get(), 100, Model::kSimilarity);
  graph.End();
  for (const float shift : {5.0F, -20.0F}) {
    std::transform(points.begin(), points.end(), b.get(), [&](float value) { return value + shift; });
    graph.Launch();
    CHECK(geometry.Matrix().value_or(Matrix3{})[2] == Approx(shift).margin(0.01));
  }
}

TEST_CASE("What a graph cannot take is refused with the reason, and the capture goes on", "[gpu][capture]") {
  const Image pageable = Frame(0);
  const Input input;
  const Features plain = Extract(input.View());
  const std::vector<Keypoint> points = KeypointsOf(plain);
  const std::vector<float> xy(2 * points.size());
  Graph graph(GENERATE(cudaStreamDefault, cudaStreamNonBlocking));
  Workers workers(graph.GetStream());
  Extractor& extractor = workers.extractor;
  Matcher& matcher = workers.matcher;
  Matcher outside(TestDevice());
  ImageMatcher image_matcher(TestDevice());
  image_matcher.SetStream(graph.GetStream());
  const auto refused = [](const char* words, const std::function<void()>& call) {
    CAPTURE(words);
    CHECK(Fails(ErrorCode::kInvalidArgument, words, call));
  };
  graph.Begin();
  const Features features = extractor.ExtractAsync(input.View());
  refused("pixels in pageable", [&] { extractor.ExtractAsync(pageable.View()); });
  refused("given keypoints", [&] { extractor.Describe(input.View(), points.data(), 1); });
  refused("profile", [&] { extractor.Profile(input.View()); });
  refused("k nearest", [&] { matcher.MatchKnn(plain, plain, 2); });
  refused("predicted", [&] { matcher.MatchNear(plain, plain, {5, xy.data()}); });
  refused("points that come", [&] { matcher.Verify(xy.data(), xy.data(), 20, Model::kAffine); });
  refused("image matching", [&] { image_matcher.Match(input.View(), input.View()); });
  refused("range", [&] { static_cast<void>(WithAutoRange(input.View(), TestDevice(), graph.GetStream())); });
  refused("stream outside", [&] { matcher.SetStream(outside.GetStream()); });
  refused("not run yet", [&] { features.Wait(); });
  refused("not run yet", [&] { outside.Match(features, plain); });
  graph.End();
  refused("not run yet", [&] { features.Wait(); });
  graph.Launch();
  CHECK(SameBytes(features, plain));
  CHECK(SameBytes(extractor.Extract(input.View()), plain));
}

TEST_CASE("Using and dropping results and workers breaks no capture, on any thread", "[gpu][capture]") {
  const auto policy = GENERATE(std::launch::deferred, std::launch::async);
  const Input input;
  const Image large = Texture(1000, 800);
  Graph graph;
  std::optional<Workers> workers(GENERATE(false, true) ? Workers(graph.GetStream()) : Workers());
  std::optional<Results> results(std::in_place, *workers, input);
  std::optional<ImageMatcher> image_matcher(TestDevice());
  const auto word = CopyTo(Place::kDevice, std::vector<std::uint8_t>{0});
  graph.Begin();
  REQUIRE(cudaMemsetAsync(word.get(), 9, 1, graph.GetStream()) == cudaSuccess);
  const auto work = [&] {
    const int points = image_matcher->Match(large.View(), large.View()).Size();
    results.reset();
    workers.reset();
    image_matcher.reset();
    Extractor grown({}, TestDevice());
    grown.ExtractAsync(input.View());
    return std::min(points, grown.ExtractAsync(large.View()).To(Device::Cpu()).Size());
  };
  CHECK(std::async(policy, work).get() > 100);
  graph.End();
  graph.Launch();
  REQUIRE(cudaStreamSynchronize(graph.GetStream()) == cudaSuccess);
  CHECK(CopyBack(word.get(), 1)[0] == 9);
}

// CUDA reports the whole GPU, so no other process may allocate meanwhile.
TEST_CASE("A destroyed graph gives its memory back", "[gpu][capture][large]") {
  const auto pixels = CopyTo(Place::kDevice, Image(4000, 3000).pixels);
  Workers workers;
  const auto capture = [&] {
    Graph graph;
    Stream own = workers.extractor.GetStream();
    workers.extractor.SetStream(graph.GetStream());
    graph.Begin();
    const Features features = workers.extractor.ExtractAsync({pixels.get(), 4000, 3000});
    graph.End();
    graph.Launch();
    CHECK(features.Size() == 0);
    workers.extractor.SetStream(own);
    return static_cast<double>(FreeGpuMemory(TestDevice()));
  };
  const double with_one = capture();
  for (int i = 0; i < 20; ++i) capture();
  CHECK(with_one - capture() < 200e6);  // each has 80 MB, and CUDA may report the last few late
}

TEST_CASE("C's calls can be captured", "[gpu][capture]") {
  const Input input;
  cudasift_image image{};
  image.size = sizeof image;
  image.data = input.pixels.get();
  image.width = kWidth;
  image.height = kHeight;
  Graph graph;
  cudasift_extractor* extractor = nullptr;
  cudasift_features* features = nullptr;
  cudasift_feature_arrays resident{};
  resident.size = sizeof resident;
  cudasift_feature_arrays host = resident;
  REQUIRE(cudasift_extractor_create(nullptr, 0, &extractor) == CUDASIFT_OK);
  REQUIRE(cudasift_extractor_set_stream(extractor, graph.GetStream()) == CUDASIFT_OK);
  graph.Begin();
  REQUIRE(cudasift_extract_async(extractor, &image, 1, &features) == CUDASIFT_OK);
  REQUIRE(cudasift_features_on_gpu(features, graph.GetStream(), &resident) == CUDASIFT_OK);
  CHECK(cudasift_features_on_host(features, &host) == CUDASIFT_INVALID_ARGUMENT);
  cudasift_extractor_destroy(extractor);
  graph.End();
  for (const int seed : {1, 2}) {
    input.Show(Frame(seed));
    const Features expected = Extract(Frame(seed).View());
    graph.Launch();
    REQUIRE(cudasift_features_on_host(features, &host) == CUDASIFT_OK);
    REQUIRE((host.count == expected.Size() && CopyBack(resident.device_count, 1)[0] == host.count));
    CHECK(std::memcmp(host.descriptors, expected.Descriptors(), host.count * kDescriptorSize) == 0);
  }
  cudasift_features_destroy(features);
}
