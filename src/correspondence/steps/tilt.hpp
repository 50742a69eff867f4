// Tilted views, as in ASIFT (Morel and Yu, 2009) and MODS (Mishkin, Matas and Perdoch, 2015): the image
// squeezed along one direction, as a plane looks from the side.
#pragma once

#include "correspondence/steps/pyramid.hpp"
#include "correspondence/steps/sort.hpp"

namespace cudasift::math::steps {

// The view's pixel p shows the image's point origin + back x p.
struct TiltedView {
  Mat2 back;
  Vec2 origin;
  Vec2 direction;  // of the squeeze, in the image
  float tilt;
  int width;
  int height;
};

// The squeezed image is turned so that its longer side lies along the rows, which wastes the fewest pixels.
inline TiltedView MakeTiltedView(int width, int height, float tilt, float angle) {
  const Vec2 direction = Rotation(angle).u;
  const Mat2 squeeze = Identity() + (1 / tilt - 1) * Outer(direction, direction);
  const Mat2 sides{static_cast<float>(width - 1) * squeeze.u, static_cast<float>(height - 1) * squeeze.v};
  const Vec2 longer = SquaredNorm(sides.u) >= SquaredNorm(sides.v) ? sides.u : sides.v;
  const Mat2 turn = Rotation(-atan2f(longer.y, longer.x));
  const auto [u, v] = turn * sides;
  const Mat2 back = Inverse(turn * squeeze);
  const Vec2 corner{Min(u.x, 0.0F) + Min(v.x, 0.0F), Min(u.y, 0.0F) + Min(v.y, 0.0F)};
  return {back,
          back * corner,
          direction,
          tilt,
          static_cast<int>(fabsf(u.x) + fabsf(v.x)) + 1,
          static_cast<int>(fabsf(u.y) + fabsf(v.y)) + 1};
}

// Blurs along the squeeze, against aliasing, and masks what lies outside the image. An item is a view's
// pixel.
struct RenderView : StepOf<TeamKind::kThread, 1 << 14> {
  static constexpr int kMaxTaps = 16;
  static constexpr float kBlurReach = 2.5F;  // in sigmas
  // In the view's pixels: nearer the image's edge, features are of that edge.
  static constexpr float kMargin = 3;

  GreyPlane image;
  Region region;
  TiltedView view;
  int taps;  // to either side, a pixel apart
  float weights[kMaxTaps + 1];
  float* pixels;
  std::uint8_t* mask;

  void SetBlur(float sigma) {
    taps = Min(static_cast<int>(lroundf(kBlurReach * sigma)), kMaxTaps);
    float sum = -1;
    for (int i = 0; i <= taps; ++i) {
      weights[i] = expf(-Squared(static_cast<float>(i) / sigma) / 2);
      sum += 2 * weights[i];
    }
    for (int i = 0; i <= taps; ++i) weights[i] /= sum;
  }

  [[nodiscard]] int Items() const { return view.width * RoundUp(view.height, kBandRows); }

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    const int column = item / kBandRows % view.width;
    const int row = item / kBandRows / view.width * kBandRows + item % kBandRows;
    if (row >= view.height) return;
    const Vec2 at = view.origin + view.back * Vec2{static_cast<float>(column), static_cast<float>(row)};
    float sum = weights[0] * image.Bilinear(at);
    for (int i = 1; i <= taps; ++i) {
      const Vec2 step = static_cast<float>(i) * view.direction;
      sum += weights[i] * (image.Bilinear(at - step) + image.Bilinear(at + step));
    }
    pixels[row * view.width + column] = sum;
    const Vec2 u = kMargin * view.back.u;
    const Vec2 v = kMargin * view.back.v;
    const bool shown = Shows(at + u) && Shows(at - u) && Shows(at + v) && Shows(at - v);
    mask[row * view.width + column] = shown && Contains(region, at.x, at.y) ? 1 : 0;
  }

 private:
  // The items go down the columns of a band. A warp then reads a compact patch of the image, at any angle.
  static constexpr int kBandRows = 8;

  [[nodiscard]] CUDASIFT_HD bool Shows(Vec2 at) const {
    return Contains({region.mask, region.mask_stride, region.width, region.height}, at.x, at.y);
  }
};

// Joins the features of several views, mapped back to the image. Item i copies part i % 8 of row i / 8.
struct JoinViews : StepOf<TeamKind::kThread, 1 << 15> {
  static constexpr int kMaxViews = 25;
  static constexpr int kParts = kDescriptorSize / 16;

  struct Source {
    FeatureArrays features;
    Mat2 back;
    Vec2 origin;
  };
  Source sources[kMaxViews];  // the first is copied as it is
  int count;
  FeatureArrays out;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    const int row = item / kParts;
    int view = 0;
    int own = row;
    for (; view < count && own >= CountOf(sources[view].features); ++view)
      own -= CountOf(sources[view].features);
    if (item == 0) Summarise();
    if (view == count) return;
    const Source& source = sources[view];
    struct alignas(16) Part {
      std::uint8_t bytes[16];
    };
    reinterpret_cast<Part*>(out.descriptors)[item] =
        reinterpret_cast<const Part*>(source.features.descriptors)[own * kParts + item % kParts];
    if (item % kParts != 0) return;
    Keypoint point = source.features.keypoints[own];
    if (view > 0) {
      const Vec2 at = source.origin + source.back * PositionOf(point);
      point.x = at.x;
      point.y = at.y;
      SetFrame(source.back * FrameOf(point), point);
    }
    out.keypoints[row] = point;
    if (out.norms != nullptr) out.norms[row] = source.features.norms[own];
  }

 private:
  CUDASIFT_HD void Summarise() const {
    Summary summary{};
    for (int view = 0; view < count; ++view) summary.rows += CountOf(sources[view].features);
    Publish(summary, out.summary);
  }
};

}  // namespace cudasift::math::steps
