// CudaSift's stages. Kernels do the work on pixels, and the host keeps the list of points in a fixed order.
#include <algorithm>
#include <iterator>

#include "device/classic.hpp"
#include "host/classic/gpu/context.hpp"
#include "host/classic/taps.hpp"
#include "host/validate.hpp"

namespace cudasift::classic {
namespace {

using device::DogPlanes;
using device::Plane;
using List = std::vector<SiftPoint>;

void Run(const Lease& context, const device::Kernel& kernel) {
  kernel.Launch(context->Stream());
  context->Wait();
}

void Copy(const Lease& context, void* to, const void* from, std::size_t bytes) {
  CUDASIFT_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, context->Stream()));
  context->Wait();
}

// The part of `image` that takes a result of this size.
Plane Target(const CudaImage& image, int width, int height) {
  if (image.d_data == nullptr || std::min(image.width, image.pitch) < width || image.height < height) {
    detail::Reject("the result needs " + std::to_string(width) + " x " + std::to_string(height) +
                   " pixels of device memory");
  }
  return {image.d_data, width, height, image.pitch};
}

void Filter(const CudaImage& result, const CudaImage& source, float sigma, bool upscale) {
  const Lease context;
  detail::RequireRange("the blur", sigma, 0, 16);
  const Plane from = PlaneOf(source);
  if (result.d_data == source.d_data) detail::Reject("a stage cannot write over its source");
  const int zoom = upscale ? 2 : 1;
  device::Workspace work{};
  work.images = 1;
  work.bases[0] = Target(result, zoom * from.width, zoom * from.height);
  const device::ImageJob input = device::ImageJobOf(from);
  Run(context, device::LowPass(work, math::Gaussian(sigma, 4), upscale, &input));
}

DogPlanes PlanesOf(const CudaImage* images, int width, int height, bool apart) {
  DogPlanes dog{};
  for (std::size_t i = 0; i < std::size(dog.at); ++i) {
    dog.at[i] = Target(images[apart ? i : 0], width, height);
    if (!apart) dog.at[i].pixels += i * height * dog.at[i].pitch;
  }
  return dog;
}

void Laplace(const CudaImage& base, const CudaImage* results, const math::LevelTaps& taps) {
  const Lease context;
  if (results == nullptr) detail::Reject("LaplaceMulti's results are null");
  const bool apart = results->d_internalAlloc && results->height < 7 * base.height;
  Run(context, device::Laplace(PlaneOf(base), taps, PlanesOf(results, base.width, base.height, apart)));
}

// Keeps the strongest that have room, in their order.
void Store(List list, const Points& points) {
  if (points.device == nullptr) detail::Reject("the SiftData has no device memory");
  const auto room = static_cast<std::size_t>(std::max(points.capacity, points.count));
  if (list.size() > room) {
    std::stable_sort(list.begin(), list.end(), [](const SiftPoint& a, const SiftPoint& b) {
      return std::abs(a.sharpness) > std::abs(b.sharpness);
    });
    list.resize(room);
  }
  Copy(Lease(), points.device, list.data(), list.size() * sizeof(SiftPoint));
  if (points.host != nullptr && points.host != points.device)
    std::copy(list.begin(), list.end(), points.host);
  points.count = static_cast<int>(list.size());
}

std::vector<math::Candidate> FindCandidates(const DogPlanes& dog, const Options& options) {
  const Lease context;
  for (int capacity = 1 << 16, count = 0;; capacity = count) {
    context->scratch.Reserve(sizeof(math::Candidate) * (capacity + 1));
    auto* found = reinterpret_cast<math::Candidate*>(context->scratch.Data());
    auto* counter = reinterpret_cast<int*>(found + capacity);
    CUDASIFT_CHECK(cudaMemsetAsync(counter, 0, sizeof count, context->Stream()));
    Run(context, device::FindExtrema(dog, options, found, capacity, counter));
    Copy(context, &count, counter, sizeof count);
    if (count > capacity) continue;
    std::vector<math::Candidate> candidates(count);
    Copy(context, candidates.data(), found, sizeof *found * count);
    std::sort(candidates.begin(), candidates.end(), math::Precedes);
    return candidates;
  }
}

bool Belongs(const SiftPoint& point, int octave) {
  return point.empty[0] == 0 || point.empty[0] == static_cast<float>(octave);
}

// The octave's points in scratch memory, with room behind them for two orientations each.
std::pair<SiftPoint*, int> Gather(const Lease& context, const List& list, int octave) {
  List own;
  std::copy_if(list.begin(), list.end(), std::back_inserter(own),
               [&](const SiftPoint& point) { return Belongs(point, octave); });
  context->scratch.Reserve(own.size() * (sizeof(SiftPoint) + sizeof(float2)));
  Copy(context, context->scratch.Data(), own.data(), own.size() * sizeof(SiftPoint));
  return {reinterpret_cast<SiftPoint*>(context->scratch.Data()), static_cast<int>(own.size())};
}

void Scale(SiftPoint& point, float factor) {
  point.xpos *= factor;
  point.ypos *= factor;
  point.scale *= factor;
}

void ExtractWith(const Points& out, const CudaImage& base, const math::LevelTaps& taps, int octave,
                 Detection detection, float subsampling) {
  detail::RequireRange("subsampling", subsampling, 1e-6, 1e6);
  const Plane plane = PlaneOf(base);
  CudaImage memory;
  memory.Allocate(plane.width, 7 * plane.height, 0, false);
  CudaImage planes;
  planes.Allocate(plane.width, plane.height, memory.pitch, false, memory.d_data);
  Laplace(base, &planes, taps);
  detection.lowest_scale /= subsampling;
  FindPoints(&planes, out, detection, 0.2F, subsampling, octave);

  Filter(planes, base, 0, false);  // a copy, aligned as a texture needs it
  const gpu::Texture texture(PlaneOf(planes));
  OrientPoints(texture.Handle(), out, octave);
  DescribePoints(texture.Handle(), out, subsampling, octave);
}

void ExtractFrom(const Points& out, const CudaImage& base, const Octaves& octaves, int octave,
                 const Detection& detection, float subsampling) {
  if (octave > 1 && std::min(base.width, base.height) >= 8) {
    CudaImage smaller;
    smaller.Allocate(base.width / 2, base.height / 2, 0, false);
    ScaleDown(smaller, const_cast<CudaImage&>(base), 0.5F);
    ExtractFrom(out, smaller, octaves, octave - 1, detection, 2 * subsampling);
  }
  ExtractWith(out, base, octaves.TapsOf(octave), octave, detection, subsampling);
}

}  // namespace

void FindPoints(const CudaImage* planes, const Points& out, const Detection& detection, float factor,
                float subsampling, int octave) {
  List list = ReadPoints(out);
  if (planes == nullptr) detail::Reject("FindPointsMulti's sources are null");
  detail::RequireRange("factor", factor, 0, 1);
  const DogPlanes dog = PlanesOf(planes, PlaneOf(*planes).width, planes->height, planes->d_internalAlloc);
  for (const math::Candidate& found :
       FindCandidates(dog, OptionsOf({detection.threshold, detection.edge_limit, 0}))) {
    SiftPoint point{};
    point.xpos = found.x;
    point.ypos = found.y;
    point.scale = std::pow(found.scale, 5 * factor);
    point.sharpness = found.response;
    point.edgeness = found.edgeness;
    point.subsampling = subsampling;
    point.empty[0] = static_cast<float>(octave);
    if (point.scale >= detection.lowest_scale) list.push_back(point);
  }
  Store(std::move(list), out);
}

void OrientPoints(cudaTextureObject_t base, const Points& points, int octave) {
  const List list = ReadPoints(points);
  const Lease context;
  if (base == 0) detail::Reject("the texture is null");
  const auto [own, count] = Gather(context, list, octave);
  if (count == 0) return;
  auto* found = reinterpret_cast<float2*>(own + count);
  Run(context, device::OrientSiftPoints(base, PresetOptions(Preset::kClassic), own, count, found));
  std::vector<float2> orientations(count);
  Copy(context, orientations.data(), found, sizeof *found * count);

  List oriented;
  auto next = orientations.begin();
  for (const SiftPoint& point : list) {
    oriented.push_back(point);
    if (!Belongs(point, octave)) continue;
    oriented.back().orientation = next->x;
    if (next->y >= 0) oriented.emplace_back(point).orientation = next->y;
    ++next;
  }
  Store(std::move(oriented), points);
}

void DescribePoints(cudaTextureObject_t base, const Points& points, float subsampling, int octave) {
  List list = ReadPoints(points);
  const Lease context;
  if (base == 0) detail::Reject("the texture is null");
  const auto [own, count] = Gather(context, list, octave);
  if (count == 0) return;
  Run(context, device::DescribeSiftPoints(base, PresetOptions(Preset::kClassic), own, count));
  List described(count);
  Copy(context, described.data(), own, sizeof *own * count);
  auto next = described.begin();
  for (SiftPoint& point : list) {
    if (Belongs(point, octave)) Scale(point = *next++, subsampling);
  }
  Store(std::move(list), points);
}

void Rescale(const Points& points, float factor) {
  List list = ReadPoints(points);
  for (SiftPoint& point : list) Scale(point, factor);
  Store(std::move(list), points);
}

void ExtractOctave(const Points& out, const CudaImage& base, int octave, const Detection& detection,
                   float subsampling) {
  ExtractWith(out, base, PreparedOctaves().TapsOf(octave), octave, detection, subsampling);
}

void ExtractOctaves(const Points& out, const CudaImage& base, int octaves, float blur,
                    const Detection& detection, float subsampling) {
  detail::RequireRange("numOctaves", octaves, 1, 1000);
  detail::RequireRange("initBlur", blur, 0, 16);
  ExtractFrom(out, base, {octaves, blur}, octaves, detection, subsampling);
}

}  // namespace cudasift::classic

using namespace cudasift;
using classic::Milliseconds;

double LowPass(CudaImage& res, CudaImage& src, float scale) {
  return Milliseconds([&] { classic::Filter(res, src, scale, false); });
}

double ScaleUp(CudaImage& res, CudaImage& src) {
  return Milliseconds([&] { classic::Filter(res, src, 0, true); });
}

double ScaleDown(CudaImage& res, CudaImage& src, float variance) {
  return Milliseconds([&] {
    const classic::Lease context;
    detail::RequireRange("variance", variance, 0, 256);
    if (res.d_data == src.d_data) detail::Reject("a stage cannot write over its source");
    detail::CheckSize(src.width / 2, src.height / 2, false);
    device::Workspace work{};
    work.images = 1;
    work.octaves = 2;
    work.bases[0] = classic::PlaneOf(src);
    work.bases[1] = classic::Target(res, src.width / 2, src.height / 2);
    math::Recipe recipe{};
    recipe.scale_levels = math::ScaleLevels::kClassic;
    recipe.downsample =
        math::Gaussian(std::sqrt(double{variance}), math::kDownsampleRadius<math::ClassicLevels>);
    classic::Run(context, device::Downsample(work, recipe, 0).front());
  });
}

double LaplaceMulti(cudaTextureObject_t /*texObj*/, CudaImage& baseImage, CudaImage* results, int octave) {
  return Milliseconds(
      [&] { classic::Laplace(baseImage, results, classic::PreparedOctaves().TapsOf(octave)); });
}
