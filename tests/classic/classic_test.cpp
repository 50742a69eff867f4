// CudaSift's functions. This file is compiled with and without MANAGEDMEM.
#include <cudaSiftH.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>
#include <cstring>
#include <future>
#include <numeric>

#include "support/features.hpp"
#include "support/random.hpp"

using namespace support;
using cudasift::ErrorCode;
using List = std::vector<SiftPoint>;

namespace {

static_assert(sizeof(SiftPoint) == 576 && std::is_trivially_copyable_v<SiftData>);

struct Points : SiftData {
  explicit Points(int room) : SiftData() { InitSiftData(*this, room, true, true); }
  explicit Points(const List& list) : Points(static_cast<int>(list.size())) {
    numPts = maxPts;
    std::copy(list.begin(), list.end(), Host());
    cudaMemcpy(Device(), list.data(), list.size() * sizeof(SiftPoint), cudaMemcpyDefault);
  }
  Points(const Points&) = delete;
  ~Points() { FreeSiftData(*this); }

#ifdef MANAGEDMEM
  [[nodiscard]] SiftPoint* Host() const { return m_data; }
  [[nodiscard]] SiftPoint* Device() const { return m_data; }
#else
  [[nodiscard]] SiftPoint* Host() const { return h_data; }
  [[nodiscard]] SiftPoint* Device() const { return d_data; }
#endif

  // Both sides must agree.
  [[nodiscard]] List Read() const {
    List list(numPts);
    cudaMemcpy(list.data(), Device(), numPts * sizeof(SiftPoint), cudaMemcpyDefault);
    if (numPts > 0 && std::memcmp(static_cast<void*>(list.data()), Host(), numPts * sizeof(SiftPoint)) != 0)
      list.clear();
    return list;
  }
};

struct Picture : CudaImage {
  Picture(int columns, int rows) { Allocate(columns, rows, iAlignUp(columns, 128), true); }
  explicit Picture(const Image& image, float gain = 1) : Picture(image.width, image.height) {
    std::transform(image.pixels.begin(), image.pixels.end(), h_data,
                   [&](float pixel) { return gain * pixel; });
    Download();
  }
};

List Extracted(const Image& image, int room = 2000, float* arena = nullptr, bool upscale = false) {
  Picture picture(image);
  Points points(room);
  ExtractSift(points, picture, 4, 1.0, 1.5F, 0, upscale, arena);
  return points.Read();
}

bool Same(const List& a, const List& b) {
  return !a.empty() && a.size() == b.size() &&
         std::memcmp(static_cast<const void*>(a.data()), b.data(), a.size() * sizeof(SiftPoint)) == 0;
}

double Dot(const SiftPoint& a, const SiftPoint& b) {
  return std::inner_product(a.data, a.data + 128, b.data, 0.0);
}

bool HaveTwins(const List& a, const List& b) {
  return a.size() > 100 && a.size() == b.size() && std::all_of(a.begin(), a.end(), [&](const SiftPoint& p) {
           return std::any_of(b.begin(), b.end(), [&](const SiftPoint& q) {
             return std::hypot(p.xpos - q.xpos, p.ypos - q.ypos, p.scale - q.scale) < 1e-3 &&
                    p.subsampling == q.subsampling && std::abs(p.orientation - q.orientation) < 0.1 &&
                    Dot(p, q) > 0.9999;
           });
         });
}

cudaTextureObject_t TextureOf(const CudaImage& image) {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {image.d_data,
                          {32, 0, 0, 0, cudaChannelFormatKindFloat},
                          static_cast<std::size_t>(image.width),
                          static_cast<std::size_t>(image.height),
                          image.pitch * sizeof(float)};
  cudaTextureDesc sampling{};
  sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeClamp;
  sampling.filterMode = cudaFilterModeLinear;
  cudaTextureObject_t texture = 0;
  REQUIRE(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr) == cudaSuccess);
  return texture;
}

// In each octave the planes lie, and the points are described, in another of the ways that there are.
void ChainStages(SiftData& points, CudaImage& base, int octave, float subsampling) {
  if (octave > 1) {
    Picture smaller(base.width / 2, base.height / 2);
    ScaleDown(smaller, base, 0.5F);
    ChainStages(points, smaller, octave - 1, 2 * subsampling);
  }
  if (octave == 1) return ExtractSiftOctave(points, base, octave, 1.5F, 0, subsampling, nullptr);
  const Picture memory(base.width, 7 * base.height);
  CudaImage planes[7];
  for (int i = 0; i < 7; ++i) {
    planes[i].Allocate(base.width, base.height, memory.pitch, false,
                       octave == 2 ? nullptr : memory.d_data + i * memory.pitch * base.height);
  }
  const cudaTextureObject_t texture = TextureOf(base);
  LaplaceMulti(texture, base, planes, octave);
  FindPointsMulti(planes, points, 1.5F, 10, 0.2F, 0, subsampling, octave);
  if (octave == 3) {
    OrientAndExtract(texture, points, subsampling, octave);
  } else {
    ComputeOrientations(texture, base, points, octave);
    ExtractSiftDescriptors(texture, points, subsampling, octave);
  }
  cudaDestroyTextureObject(texture);
}

List RandomPoints(int count, Random& random, float low = 0) {
  List list(count);
  for (SiftPoint& point : list) {
    point.xpos = random.Real(0, 1000);
    point.ypos = random.Real(0, 1000);
    for (float& value : point.data) value = random.Real(low, 0.15F);
  }
  return list;
}

}  // namespace

TEST_CASE("ExtractSift gives the classic preset's features, in CudaSift's conventions") {
  const Image image = Texture(333, 250);
  const List points = Extracted(image);
  cudasift::Options options = Budget(2000, cudasift::Preset::kClassic);
  options.max_octaves = 4;
  options.threshold = 1.5F;
  options.descriptors = cudasift::Descriptors::kBytesAndFloats;
  const cudasift::Features features = Extract(image.View(), options);
  REQUIRE(features.Size() > 200);
  REQUIRE(static_cast<int>(points.size()) == features.Size());
  for (int i = 0; i < features.Size(); i += 5) {
    const SiftPoint& point = points[i];
    const cudasift::Keypoint& own = features.Keypoints()[i];
    CHECK(std::tie(point.xpos, point.ypos, point.scale, point.sharpness) ==
          std::tie(own.x, own.y, own.scale, own.response));
    CHECK(std::abs(std::remainder(point.orientation - 180 - own.angle * 180 / M_PI, 360)) < 1e-3);
    CHECK((point.orientation >= 0 && point.orientation < 360 && point.edgeness >= 4 && point.edgeness < 10));
    CHECK((point.scale / point.subsampling > 0.85F && point.scale / point.subsampling < 2.1F));
    CHECK(point.data[8 * (15 - 6) + 3] == features.FloatDescriptors()[128 * i + 8 * 6 + 5]);
    CHECK(Dot(point, point) == Approx(1));
  }
}

TEST_CASE("A full buffer keeps the strongest points, and any arena gives the same") {
  const Image image = Texture(333, 250);
  const List all = Extracted(image);
  CHECK(Same(Extracted(image, 37), List(all.begin(), all.begin() + 37)));
  for (const int side : {333, 100, 333, 700}) {
    float* arena = AllocSiftTempMemory(side, side, 4);
    cudaMemset(arena, 0, sizeof(float));
    CHECK(Same(Extracted(image, 2000, arena), all));
    float first = 0;
    cudaMemcpy(&first, arena, sizeof first, cudaMemcpyDefault);
    CHECK((first > 0) == (side > 100));  // it holds the pyramid, if that fits
    FreeSiftTempMemory(arena);
  }
  FreeSiftTempMemory(nullptr);
}

TEST_CASE("The threshold is in the pixels' units, and the other limits hold") {
  const Image image = Texture(333, 250);
  Picture dim(image, 1 / 256.0F);
  Points points(2000);
  ExtractSift(points, dim, 4, 1.0, 1.5F / 256);
  CHECK(HaveTwins(points.Read(), Extracted(image)));
  ExtractSift(points, dim, 20, 0, 1.5F / 256, 5.0F, 2.0F, false, nullptr);
  REQUIRE(points.numPts > 10);
  for (const SiftPoint& point : points.Read()) CHECK((point.edgeness < 5 && point.scale >= 2));
}

TEST_CASE("The stages chained by hand give what ExtractSift gives") {
  const bool upscale = GENERATE(false, true);
  const Image image = Texture(213, 170);
  Picture picture(image);
  Picture doubled(426, 340);
  ScaleUp(doubled, picture);
  CudaImage& source = upscale ? doubled : picture;
  Picture base(source.width, source.height);
  LowPass(base, source, 1);

  std::vector<float> taps(192 * 5);
  PrepareLaplaceKernels(4, 0, taps.data());
  CHECK(taps[192 * 4 + 16 + 1] / taps[192 * 4 + 16] == Approx(std::exp(-0.5)));
  Points chained(2000);
  Points looped(2000);
  ChainStages(chained, base, 4, 1);
  ExtractSiftLoop(looped, base, 4, 0, 1.5F, 0, 1, nullptr, nullptr);
  CHECK(Same(chained.Read(), looped.Read()));
  if (upscale) RescalePositions(chained, 0.5F);
  CHECK(HaveTwins(chained.Read(), Extracted(image, 2000, nullptr, upscale)));
}

TEST_CASE("LowPass is a plain convolution, at any pitch, and writes nothing else") {
  const Image image = Noise(37, 21);
  Picture picture(image);
  Picture memory(Image(128, 30, 7));
  CudaImage result;
  FloatImage blurred(37, 21);
  result.Allocate(37, 21, 39, false, memory.d_data + 1, blurred.pixels.data());
  LowPass(result, picture, 1.3F);
  result.Readback();
  for (const auto& [x, y] : {std::pair{0, 0}, {36, 20}, {17, 9}}) {
    double sum = 0;
    double weights = 0;
    for (int i = 0; i < 81; ++i) {
      const int dx = i % 9 - 4;
      const int dy = i / 9 - 4;
      const double weight = std::exp(-(dx * dx + dy * dy) / (2 * 1.3 * 1.3));
      sum += weight * image.At(std::clamp(x + dx, 0, 36), std::clamp(y + dy, 0, 20));
      weights += weight;
    }
    CHECK(blurred.At(x, y) == Approx(sum / weights).margin(1e-3));
  }
  memory.Readback();
  CHECK(std::count(memory.h_data, memory.h_data + 128 * 30, 7.0F) == 128 * 30 - 37 * 21);
}

TEST_CASE("CopyToTexture fills the CUDA array from either side") {
  const Image image = Noise(37, 21);
  Picture picture(image);
  Picture target(37, 21);
  target.InitTexture();
  picture.CopyToTexture(target, GENERATE(false, true));
  cudaMemcpy2DFromArray(target.h_data, 37 * 4, reinterpret_cast<cudaArray_t>(target.t_data), 0, 0, 37 * 4, 21,
                        cudaMemcpyDefault);
  CHECK(std::equal(image.pixels.begin(), image.pixels.end(), target.h_data));
}

TEST_CASE("MatchSiftData finds the best two dot products of the caller's own floats, to the last candidate") {
  const int rows = GENERATE(1, 33, 300);
  const int columns = GENERATE(1, 2, 31, 33, 129, 1000);
  Random random(rows + columns);
  const List first = RandomPoints(rows, random);
  List second = RandomPoints(columns, random, columns == 31 ? -0.3F : 0);
  for (int k = 0; k < 128; ++k) second.back().data[k] = 1.2F * first.back().data[k];
  Points a(first);
  Points b(second);
  MatchSiftData(a, b);
  const List matched = a.Read();
  REQUIRE(matched.back().match == columns - 1);
  for (const SiftPoint& point : matched) {
    std::vector<double> scores = {0};
    for (const SiftPoint& other : second) scores.push_back(Dot(point, other));
    const double chosen = scores.at(point.match + 1);
    std::sort(scores.rbegin(), scores.rend());
    CHECK(chosen == Approx(scores[0]));
    CHECK(point.score == Approx(scores[0]));
    CHECK(point.ambiguity == Approx(scores[1] / scores[0]).margin(1e-5));
    CHECK(std::tie(point.match_xpos, point.match_ypos) ==
          std::tie(second[point.match].xpos, second[point.match].ypos));
  }
  b.numPts = 0;
  MatchSiftData(a, b);
  CHECK(a.Read().at(0).match == -1);
}

TEST_CASE("FindHomography and ImproveHomography give a known homography") {
  const Image image = Texture(400, 300);
  const cudasift::Matrix3 truth = ViewChange(400, 300, 0.4, 1.1, 0.05);
  Points a(Extracted(image));
  Points b(Extracted(Warp(image, truth)));
  MatchSiftData(a, b);
  float h[9];
  int inliers = 0;
  const auto error = [&] {
    return CornerError({h[0], h[1], h[2], h[3], h[4], h[5], h[6], h[7], h[8]}, truth, 400, 300);
  };
  FindHomography(a, h, &inliers);
  CHECK(error() < 0.7);
  CHECK(inliers > 150);
  h[2] += 1.5F;
  inliers = ImproveHomography(a, h, 5, 0, 0.95F, 3);
  CHECK(error() < 0.7);
  CHECK(h[8] == 1);
  CHECK(inliers ==
        std::count_if(a.Host(), a.Host() + a.numPts, [](const SiftPoint& p) { return p.match_error < 3; }));

  a.numPts = 7;
  FindHomography(a, h, &inliers);
  CHECK(inliers == 0);
  CHECK(std::vector(h, h + 9) == std::vector<float>{1, 0, 0, 0, 1, 0, 0, 0, 1});
}

TEST_CASE("Threads get their serial results", "[threads]") {
  const auto work = [](int seed) {
    float* arena = AllocSiftTempMemory(200, 150, 4);
    Points a(Extracted(Texture(200, 150, seed), 300, arena));
    Points b(Extracted(Texture(200, 150, seed + 1), 300));
    FreeSiftTempMemory(arena);
    MatchSiftData(a, b);
    return a.Read();
  };
  std::vector<std::future<List>> threads(6);
  for (int i = 0; i < 6; ++i) threads[i] = std::async(std::launch::async, work, i);
  for (int i = 0; i < 6; ++i) CHECK(Same(threads[i].get(), work(i)));
}

TEST_CASE("Failures throw, with their cause") {
  Picture picture(Texture(64, 48));
  Picture small(10, 10);
  CudaImage empty;
  Points points(10);
  CHECK(Fails(ErrorCode::kInvalidArgument, "no pixels", [&] { ExtractSift(points, empty, 4, 1.0, 3); }));
  CHECK(Fails(ErrorCode::kInvalidArgument, "numOctaves", [&] { ExtractSift(points, picture, 0, 1.0, 3); }));
  CHECK(Fails(ErrorCode::kInvalidArgument, "64 x 48", [&] { LowPass(small, picture, 1); }));
  CHECK(Fails(ErrorCode::kInvalidArgument, "negative", [] { Points(-1); }));
  CHECK(InitCuda(99, false));
}

TEST_CASE("The functions work after cudaDeviceReset") {
  const Image image = Texture(200, 150);
  const List before = Extracted(image);
  REQUIRE(cudaDeviceReset() == cudaSuccess);
  CHECK(Same(Extracted(image), before));
}
