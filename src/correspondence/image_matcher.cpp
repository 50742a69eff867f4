#include "cudasift/image_matcher.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "correspondence/correspondences.hpp"
#include "correspondence/image_features.hpp"
#include "correspondence/points.hpp"
#include "correspondence/structure/structure_search.hpp"
#include "cudasift/limits.hpp"
#include "cudasift/matcher.hpp"
#include "host/columns.hpp"
#include "host/validate.hpp"

namespace cudasift {
namespace {

using detail::Access;
using detail::Table;

// While under this share of the features is matched, stronger tilts and a larger budget are worth their time.
constexpr float kEnoughShare = 0.08F;

// From this ratio of the areas on, the smaller image may show a part of the larger that got few features.
constexpr double kMinAreaRatio = 2;

// The ratio test lets chance words of two pages through, and a model may fit one of them. A true model has
// more than this share of so many matches, or else consensus finds it too.
constexpr int kSuspectMatches = 50;
constexpr float kSuspectShare = 0.25F;

// An empty result is blamed on an image with fewer features than a model needs inliers.
constexpr int kMinFeatures = RansacOptions().min_inliers;

constexpr const char* kNoConsensus = "no consensus";

// Align returns weaker fits than Match keeps, for the caller to judge by their scores.
constexpr float kMinReportedCorrelation = 0.5F;

void CheckBudget(int max_features, int limit = kMaxImageMatchFeatures) {
  detail::RequireCount("max_features", max_features, limit);
  detail::RequireRange("max_features", max_features, 1, limit);
}

// Whether the structure search would add nothing to so many matches. Small images have fewer to give.
bool IsSolved(int matches, int features) {
  constexpr int kMany = 200;
  constexpr int kManyOfFew = 50;
  return matches >= std::clamp(features / 4, kManyOfFew, kMany);
}

double AreaOf(const ImageView& checked) { return 1.0 * checked.resized_width * checked.resized_height; }

math::Vec2 SizeOf(const detail::ImageFeatures& image) {
  return {static_cast<float>(image.Region().width), static_cast<float>(image.Region().height)};
}

// How the features of this image are extracted.
Options ExtractionFor(const ImageView& image, const ImageMatchOptions& match) {
  const bool fast = match.effort == Effort::kFast;
  Options options = match.extraction != nullptr ? *match.extraction
                                                : PresetOptions(fast ? Preset::kFast : Preset::kQuality);
  options.max_features = match.max_features;
  options.descriptors = Descriptors::kBytes;
  options.memory = Memory::kSplit;
  // Doubling finds the fine features that a small image needs to fill its budget. A large one has enough.
  if (!match.fixed_upscale) {
    options.upscale = AreaOf(image) <= (fast ? 500'000 : 4'000'000) &&
                      std::max(image.resized_width, image.resized_height) <= kMaxSide / 4;
  }
  detail::CheckSize(image.resized_width, image.resized_height, options.upscale);
  return detail::Checked(options);
}

// The same for an image that is `area_ratio` times the other. It gets about as many features to a pixel, also
// where its contrast is low. The budget is doubled in steps, so that few extractors serve all sizes.
Options AsDenseAsTheOther(Options options, double area_ratio) {
  const double budget = std::ldexp(options.max_features, std::ilogb(area_ratio));
  options.max_features =
      std::max(options.max_features, static_cast<int>(std::min<double>(budget, kMaxImageMatchFeatures)));
  options.spread = true;
  return options;
}

// Completes a result. `reason` says why it is empty if that is not for want of features.
PointMatches Explained(PointMatches points, const std::array<int, 2>& feature_counts, const char* reason) {
  constexpr std::array<const char*, 3> kTooFew = {"too few features in the first image",
                                                  "too few features in the second image",
                                                  "too few features in both images"};
  const int lacking = (feature_counts[0] < kMinFeatures ? 1 : 0) + (feature_counts[1] < kMinFeatures ? 2 : 0);
  Table& table = *Access::TableOf(points);
  table.feature_counts = feature_counts;
  table.why_empty = points.Size() > 0 ? "" : lacking > 0 ? kTooFew.at(lacking - 1) : reason;
  return points;
}

math::FeatureArrays ArraysOf(const Table& features) {
  return detail::FeatureArraysOf(features, features.Shape().capacity);
}

}  // namespace

struct ImageMatcher::State {
  explicit State(Device where)
      : device(where),
        matcher(where),
        runner(detail::MakeRunner(where)),
        pool(where),
        extractors(where, *runner),
        a(where, *runner, extractors, pool),
        b(where, *runner, extractors, pool),
        correspondences(*runner),
        structure(*runner),
        scratch(runner->NewScratch()) {
    runner->SetStream(matcher.GetStream());
  }

  // Returns once `work` has ended on the device too, even if it throws: the caller's pixels are then free.
  template <class Work>
  auto Finish(const Work& work) {
    gpu::RefuseCapture(device, runner->GetStream(), "image matching, which waits to choose its next step");
    struct Ending {
      ~Ending() {
        state.runner->Drain();
        state.a.Forget();
        state.b.Forget();
      }
      State& state;
    } const ending{*this};
    return work();
  }

  template <class Write>
  PointMatches NewPoints(int max_rows, const Write& write) {
    auto table = pool.Acquire(detail::PointMatchShape(max_rows));
    table->feature_counts = {};
    table->why_empty = "";
    table->window = {};
    write(detail::PointArraysOf(*table));
    runner->MarkWritten(*table);
    auto points = Access::Wrap<PointMatches>(std::move(table));
    points.Wait();
    return points;
  }

  // The points that `write` gives, without those on a caption or a logo. It is as Correspondences::Write.
  template <class Write>
  PointMatches ScenePoints(int max_rows, const Write& write) {
    steps::DropOverlays drop{
        {}, {Untilted()[0], Untilted()[1]}, {SizeOf(a), SizeOf(b)}, {}, nullptr, 0, nullptr, nullptr};
    scratch->Allocate([&](Carver& carver) {
      carver.Take(drop.evidence, max_rows);
      carver.Take(drop.counts, 1);
      carver.Take(drop.verdicts, max_rows);
    });
    return NewPoints(max_rows, [&](const steps::PointArrays& out) {
      drop.min_evidence = write(out, drop.evidence);
      drop.points = out;
      runner->Run(drop, 1);
    });
  }

  std::array<math::FeatureArrays, 2> Untilted() {
    return {ArraysOf(*a.WithTilts(0)), ArraysOf(*b.WithTilts(0))};
  }

  void FindSeeds(const math::FeatureArrays& in_a, const math::FeatureArrays& in_b, bool judge) {
    if (!judge) return correspondences.FindSeeds(in_a, in_b, Untilted(), {});
    verdict = pool.Acquire(detail::PointMatchShape(0));
    correspondences.FindSeeds(in_a, in_b, Untilted(), verdict->Summaries());
    runner->MarkWritten(*verdict);
  }

  [[nodiscard]] bool SeedsSay(steps::SeedVerdict what) const {
    return (verdict->GetSummary().rows & what) != 0;
  }

  // After the first level of tilt. A tilted feature has no near repeat among the untilted ones, so unless the
  // seeds were strong, the untilted features must judge.
  bool ShareOnlyRepeats() {
    if (SeedsSay(steps::kOneScene)) return false;
    FindSeeds(Untilted()[0], Untilted()[1], true);
    return SeedsSay(steps::kOnlyRepeats);
  }

  PointMatches NoPoints() {
    return NewPoints(0, [&](const steps::PointArrays& out) {
      runner->Run(steps::JoinPoints{{}, {}, {0, 0}, out}, 1);
    });
  }

  // The latest features of both images, and those of so many levels of tilt.
  PointMatches MatchFeatures(int levels, const ImageMatchOptions& options) {
    // A tilted view is too small to fill a large GPU, so the two images' go side by side.
    Features second;
    const auto take_second = [&] { second = Access::Wrap<Features>(b.WithTilts(levels)); };
    levels > 0 ? runner->Fork(take_second) : take_second();
    const auto first = Access::Wrap<Features>(a.WithTilts(levels));
    if (levels > 0) runner->Join();
    const math::FeatureArrays in_a = ArraysOf(*Access::TableOf(first));
    const math::FeatureArrays in_b = ArraysOf(*Access::TableOf(second));
    Matches matches;  // it lives until the points are computed
    const auto match_descriptors = [&] {
      matches = options.guide != nullptr ? matcher.MatchGuided(first, second, *options.guide)
                                         : matcher.Match(first, second);
      return detail::MatchArraysOf(*Access::TableOf(matches));
    };
    if (options.effort == Effort::kFast) {
      PointMatches points =
          ScenePoints(in_a.capacity, [&](const steps::PointArrays& out, float* /*evidence*/) {
            runner->Run(steps::WritePoints{{}, in_a.keypoints, in_b.keypoints, match_descriptors(), out},
                        std::max(in_a.capacity, 1));
            return 0.0F;
          });
      Access::TableOf(points)->window = matches.Window();
      return points;
    }
    steps::PairPixels pixels{};
    runner->Fork([&] { pixels = {{a.Pyramid(), b.Pyramid()}, b.Region()}; });
    FindSeeds(in_a, in_b, levels <= 1);
    runner->Join();
    correspondences.GrowAndAlign(pixels, Untilted()[0].capacity, levels > 0);
    if (options.guide != nullptr) correspondences.AddAligned(pixels, match_descriptors());
    return ScenePoints(in_a.capacity, [&](const steps::PointArrays& out, float* evidence) {
      return correspondences.Write(out, evidence);
    });
  }

  // Those points, and after them what the structure search finds.
  PointMatches WithStructure(const PointMatches& sparse, Effort effort, bool upright) {
    const int max_rows = structure.Search(a, b, effort);
    if (max_rows == 0) return sparse;
    const PointMatches dense = ScenePoints(max_rows, [&](const steps::PointArrays& out, float* evidence) {
      return structure.Write(out, evidence, upright);
    });
    if (dense.Size() == 0) return sparse;
    const int rows = sparse.Size() + dense.Size();
    return NewPoints(rows, [&](const steps::PointArrays& out) {
      runner->Run(steps::JoinPoints{{},
                                    {detail::PointArraysOf(*Access::TableOf(sparse)),
                                     detail::PointArraysOf(*Access::TableOf(dense))},
                                    {sparse.Size(), dense.Size()},
                                    out},
                  rows);
    });
  }

  // Call it inside Finish.
  PointMatches Match(const ImageView& image_a, const ImageView& image_b, const ImageMatchOptions& options) {
    detail::RequireEnum("effort", options.effort, Effort::kExtreme);
    CheckBudget(options.max_features,
                options.effort == Effort::kFast ? kMaxFeatures : kMaxImageMatchFeatures);
    detail::RequireZeros("ImageMatchOptions", options.reserved);
    const std::array<ImageView, 2> views = {detail::Checked(image_a, {}), detail::Checked(image_b, {})};
    const std::array<Options, 2> recipes = {ExtractionFor(views[0], options),
                                            ExtractionFor(views[1], options)};
    b.Expect();
    a.Load(views[0]);
    const Features first = a.Extract(recipes[0]);
    b.Load(views[1], true);
    const Features second = b.Extract(recipes[1]);
    const bool tilts = options.effort == Effort::kExtreme;
    PointMatches best = MatchFeatures(tilts ? 1 : 0, options);
    std::array<int, 2> counts = {first.Size(), second.Size()};
    if (tilts && ShareOnlyRepeats()) return Explained(NoPoints(), counts, kNoConsensus);
    // Its tilted views give a word as many votes as a page, so text goes without them where it can.
    if (tilts && SeedsSay(steps::kText)) {
      const PointMatches plain = MatchFeatures(0, options);
      if (IsSolved(plain.Size(), std::min(counts[0], counts[1])))
        return Explained(plain, counts, kNoConsensus);
    }
    const bool only_repeats = options.effort == Effort::kThorough && SeedsSay(steps::kOnlyRepeats);
    const auto are_few = [&](int features) {
      return static_cast<float>(best.Size()) <= kEnoughShare * static_cast<float>(features);
    };
    for (int levels = 2; tilts && levels <= detail::kTiltLevels && are_few(options.max_features); ++levels) {
      const PointMatches found = MatchFeatures(levels, options);
      if (found.Size() >= best.Size()) best = found;
    }

    const std::size_t larger = AreaOf(views[0]) > AreaOf(views[1]) ? 0 : 1;
    const double area_ratio = AreaOf(views.at(larger)) / AreaOf(views.at(1 - larger));
    if (area_ratio >= kMinAreaRatio && counts.at(larger) == options.max_features &&
        counts.at(1 - larger) > 0 && are_few(counts.at(1 - larger))) {
      const Features dense = (larger == 0 ? a : b).Extract(AsDenseAsTheOther(recipes.at(larger), area_ratio));
      if (const PointMatches found = MatchFeatures(0, options); found.Size() > best.Size()) {
        best = found;
        counts.at(larger) = dense.Size();
      }
    }
    const bool blank = counts[0] + counts[1] == 0;
    if (options.effort != Effort::kFast && !only_repeats && !blank &&
        !IsSolved(best.Size(), std::min(counts[0], counts[1])))
      best = WithStructure(best, options.effort, recipes[0].upright);
    return Explained(best, counts, kNoConsensus);
  }

  // After Match, in the same Finish.
  PointMatches InliersOf(const PointMatches& found, Effort effort, Model model, RansacOptions ransac) {
    if (const WindowSize window = Access::TableOf(found)->window; window.radius > 0) ransac.window = window;
    const steps::PointArrays all = detail::PointArraysOf(*Access::TableOf(found));
    const Geometry geometry = matcher.Verify(&all.a->x, &all.b->x, found.Size(), model, ransac);
    const PointMatches inliers = NewPoints(found.Size(), [&](const steps::PointArrays& out) {
      runner->Run(steps::KeepInliers{{}, all, detail::GeometryArraysOf(*Access::TableOf(geometry)), out}, 1);
    });
    if (effort == Effort::kFast && inliers.Size() > 0 && found.Size() >= kSuspectMatches &&
        static_cast<float>(inliers.Size()) < kSuspectShare * static_cast<float>(found.Size())) {
      const auto own = [](detail::ImageFeatures& image) {
        return Access::Wrap<Features>(image.WithTilts(0));
      };
      if (matcher.MatchByConsensus(own(a), own(b), {0}).Size() == 0)
        return Explained(NoPoints(), found.FeatureCounts(), kNoConsensus);
    }
    return Explained(inliers, found.FeatureCounts(), found.Size() > 0 ? "no model" : found.WhyEmpty());
  }

  Device device;
  Matcher matcher;  // first, since the others work on its stream
  std::unique_ptr<detail::StepRunner> runner;
  detail::TablePool pool;
  detail::ExtractorCache extractors;
  detail::ImageFeatures a;
  detail::ImageFeatures b;
  detail::Correspondences correspondences;
  detail::StructureSearch structure;
  std::unique_ptr<detail::Scratch> scratch;
  std::shared_ptr<Table> verdict;  // of the latest seeds that were judged
};

Effort ParseEffort(std::string_view name) {
  constexpr std::array<std::string_view, 3> kNames = {"fast", "thorough", "extreme"};
  const auto* found = std::find(kNames.data(), kNames.data() + kNames.size(), name);
  if (found == kNames.data() + kNames.size())
    detail::Reject("unknown effort '" + std::string(name) + "': expected fast, thorough or extreme");
  return static_cast<Effort>(found - kNames.data());
}

ImageMatcher::ImageMatcher(Device device) : state_(std::make_unique<State>(device)) {}
ImageMatcher::ImageMatcher(ImageMatcher&&) noexcept = default;
ImageMatcher& ImageMatcher::operator=(ImageMatcher&&) noexcept = default;
ImageMatcher::~ImageMatcher() = default;

PointMatches ImageMatcher::Match(const ImageView& a, const ImageView& b, const ImageMatchOptions& options) {
  return state_->Finish([&] { return state_->Match(a, b, options); });
}

PointMatches ImageMatcher::Match(const ImageView& a, const ImageView& b, Model model,
                                 const ImageMatchOptions& options, const RansacOptions& ransac) {
  detail::RequireEnum("model", model, Model::kAffine);  // before the work, not after it
  detail::Checked(ransac);
  return state_->Finish(
      [&] { return state_->InliersOf(state_->Match(a, b, options), options.effort, model, ransac); });
}

Features ImageMatcher::ExtractTilted(const ImageView& image, const TiltOptions& options) {
  detail::RequireRange("levels", options.levels, 0, detail::kTiltLevels);
  CheckBudget(options.max_features);
  detail::RequireZeros("TiltOptions", options.reserved);
  const ImageView checked = detail::Checked(image, {});
  return state_->Finish([&] {
    state_->a.Load(checked);
    state_->a.Extract(ExtractionFor(checked, {Effort::kExtreme, options.max_features}));
    auto features = Access::Wrap<Features>(state_->a.WithTilts(options.levels));
    features.Wait();
    return features;
  });
}

PointMatches ImageMatcher::Align(const ImageView& a, const ImageView& b, const Keypoint* in_a,
                                 const Keypoint* in_b, int count) {
  const ImageView checked_a = detail::Checked(a, {});
  const ImageView checked_b = detail::Checked(b, {});
  detail::CheckKeypoints(in_a, count);
  detail::CheckKeypoints(in_b, count);
  State& state = *state_;
  const Features first(state.device, count, in_a, nullptr);
  const Features second(state.device, count, in_b, nullptr);
  const Keypoint* from = ArraysOf(*Access::TableOf(first)).keypoints;
  const Keypoint* to = ArraysOf(*Access::TableOf(second)).keypoints;
  return state.Finish([&] {
    state.a.Load(checked_a);
    state.b.Load(checked_b);
    auto* matches = reinterpret_cast<steps::Correspondence*>(
        state.scratch->Reserve(count * sizeof(steps::Correspondence)));
    const steps::PairPixels pixels{{state.a.Pyramid(), state.b.Pyramid()}, state.b.Region()};
    state.runner->Run(steps::PairKeypoints{{}, from, to, matches}, count);
    state.runner->Run(steps::Align{{}, pixels, from, kMinReportedCorrelation, matches}, count);
    return state.NewPoints(count, [&](const steps::PointArrays& out) {
      state.runner->Run(steps::WriteAligned{{}, from, to, matches, count, out}, std::max(count, 1));
    });
  });
}

void ImageMatcher::SetStream(Stream stream) {
  state_->matcher.SetStream(stream);
  state_->extractors.SetStream(stream);
  state_->runner->SetStream(stream);
}

Stream ImageMatcher::GetStream() const { return state_->runner->GetStream(); }
Device ImageMatcher::GetDevice() const { return state_->device; }

}  // namespace cudasift
