// Matches hard pairs of images: by local affine consensus, subpixel alignment and tilted views, and across
// light, season and sensor by a dense search for structure.
//
//   cudasift::ImageMatcher matcher;
//   const cudasift::PointMatches found = matcher.Match({pixels_a, width, height}, {pixels_b, width, height});
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "cudasift/device.hpp"
#include "cudasift/features.hpp"
#include "cudasift/geometry.hpp"
#include "cudasift/image.hpp"
#include "cudasift/options.hpp"
#include "cudasift/result.hpp"

namespace cudasift {

enum class Effort {
  kFast = 0,      // the `fast` preset, and mutual nearest neighbours that pass the ratio test
  kThorough = 1,  // the `quality` preset, consensus and alignment; where few match, the structure search too
  kExtreme = 2,   // the same with ever stronger tilts while the matches are few, and a finer, wider search
};

// "fast", "thorough" or "extreme". Throws kInvalidArgument for any other name.
CUDASIFT_API Effort ParseEffort(std::string_view name);

// The masks are those of the two views.
struct ImageMatchOptions {
  Effort effort = Effort::kThorough;

  // Of each image, without its tilted views: 1 to kMaxImageMatchFeatures, or to kMaxFeatures with kFast.
  // Where few match and one image is much the larger, that one gets more, in proportion to its area.
  int max_features = 8192;

  // Null, or options in place of the effort's preset. Their max_features, descriptors and memory are not
  // used.
  const Options* extraction = nullptr;

  // Null, or a model that is known already, as from an earlier call. Features are then matched among the
  // pairs that agree with it: with kFast only among those, and otherwise as a last step.
  const Guide* guide = nullptr;

  // The preset's or `extraction`'s upscale holds. Otherwise small images are doubled, and large ones are not.
  bool fixed_upscale = false;

  std::uint32_t reserved[3] = {};  // room to grow; leave it 0
};

struct TiltOptions {
  int levels = 1;                  // 0 to 3: none, or views squeezed up to 2, 4 or 8 times
  int max_features = 8192;         // of the image itself. A view that is squeezed t times gets 1 / t of them
  std::uint32_t reserved[6] = {};  // room to grow; leave it 0
};

inline constexpr int kMaxImageMatchFeatures = 1 << 17;

// Pairs of points in two images. See Result for lifetime and waiting.
class CUDASIFT_API PointMatches : public Result {
 public:
  PointMatches() = default;

  [[nodiscard]] int Size() const;

  // Contiguous host arrays of Size() rows; null if there are none. Points are x, y, x, y, ...
  [[nodiscard]] const float* PointsA() const;
  [[nodiscard]] const float* PointsB() const;
  // Up to 1: the correlation of the aligned patches or, with Effort::kFast, the cosine of the descriptors.
  // The structure search's rows come last, with the correlation of their structure, from 0.2 on.
  [[nodiscard]] const float* Scores() const;

  // The same in GPU memory; null on the CPU. These do not wait: see OrderBefore.
  [[nodiscard]] const float* DevicePointsA() const;
  [[nodiscard]] const float* DevicePointsB() const;
  [[nodiscard]] const float* DeviceScores() const;

  // The model that all the pairs fit. Empty if none was asked for, or none was found.
  [[nodiscard]] std::optional<Matrix3> Matrix() const;

  // How many features Match found in each image, without its tilted views.
  [[nodiscard]] std::array<int, 2> FeatureCounts() const;

  // Why Match found no pairs: "too few features in the first image", "in the second image" or "in both
  // images", "no consensus", or "no model". It is "" if there are pairs. The text is static.
  [[nodiscard]] const char* WhyEmpty() const;
};

// Owns its scratch memory and stream. One thread uses it at a time, and image matchers share nothing. The
// same input, build and GPU model give the same bytes. After an Error it still works. The pixels are free
// again when a call returns.
class CUDASIFT_API ImageMatcher {
 public:
  explicit ImageMatcher(Device device = Device::Auto());
  ImageMatcher(ImageMatcher&&) noexcept;
  ImageMatcher& operator=(ImageMatcher&&) noexcept;
  ~ImageMatcher();

  // The points that both images show. Small images are doubled first; the points refer to the views as given.
  PointMatches Match(const ImageView& a, const ImageView& b, const ImageMatchOptions& options = {});

  // The same, but only the inliers of a model, as Matcher::Verify finds it. Without a model there are none.
  PointMatches Match(const ImageView& a, const ImageView& b, Model model,
                     const ImageMatchOptions& options = {}, const RansacOptions& ransac = {});

  // The steps of Match, for use on their own. Matcher::MatchByConsensus comes between these two.

  // The image's `quality` features, and after them those of each tilted view, mapped back to the image. A
  // point often comes several times, which defeats the ratio test: match them by consensus.
  Features ExtractTilted(const ImageView& image, const TiltOptions& options = {});

  // Moves each of `count` keypoints in b to where its patch best fits that of its partner in a, which stays.
  // They lie in host memory, and must be as for Extractor::Describe. All pairs come back, in their order.
  // One that cannot be aligned is as it was, with a score of 0. Trust scores over 0.8.
  PointMatches Align(const ImageView& a, const ImageView& b, const Keypoint* in_a, const Keypoint* in_b,
                     int count);

  // As Extractor::SetStream, but a CUDA graph cannot capture its calls.
  void SetStream(Stream stream);
  [[nodiscard]] Stream GetStream() const;

  [[nodiscard]] Device GetDevice() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cudasift
