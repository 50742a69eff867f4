#include "collection/two_view.hpp"

#include <cmath>

namespace cudasift::collection {
namespace {

constexpr double kPlanarShare = 0.8;  // as COLMAP's

// The largest angle becomes a chord.
MatchOptions Matching(const CollectionOptions& options) {
  return {options.ratio, 2 * std::sin(options.max_distance / 2), true};
}

template <class Verify>
PairRows Judge(Matcher& matcher, const View& a, const View& b, const std::vector<Match>& matches,
               const CollectionOptions& options, const Verify& verify) {
  PairRows rows{a.id, b.id};
  if (static_cast<int>(matches.size()) < options.min_inliers) return rows;
  const RansacOptions ransac{options.max_error, 10000, options.min_inliers};
  const Geometry general = verify(Model::kFundamental, ransac);
  const Geometry planar = verify(Model::kHomography, ransac);
  rows.matches = matches;
  rows.fundamental = general.Matrix();
  rows.homography = planar.Matrix();
  const std::uint8_t* fits = (planar.InlierCount() > general.InlierCount() ? planar : general).Inliers();
  for (const Match& match : rows.matches) {
    if (*fits++ != 0) rows.inliers.push_back(match);
  }
  if (rows.inliers.empty()) return rows;
  const bool flat = planar.InlierCount() > kPlanarShare * general.InlierCount();
  rows.configuration = flat ? Configuration::kPlanarOrPanoramic : Configuration::kUncalibrated;
  if (options.guided && a.features.HasDescriptors() && b.features.HasDescriptors()) {
    const Guide guide{flat ? Model::kHomography : Model::kFundamental,
                      (flat ? rows.homography : rows.fundamental).value_or(Matrix3()), options.max_error};
    const Matches guided = matcher.MatchGuided(a.features, b.features, guide, Matching(options));
    rows.inliers.assign(guided.Pairs(), guided.Pairs() + guided.Size());
  }
  return rows;
}

}  // namespace

std::vector<PairRows> MatchPairs(Matcher& matcher, const std::vector<ViewPair>& pairs,
                                 const CollectionOptions& options) {
  std::vector<PairRows> rows;
  rows.reserve(pairs.size());
  for (const auto& [a, b] : pairs) {
    const Matches matches = matcher.Match(a->features, b->features, Matching(options));
    rows.push_back(Judge(
        matcher, *a, *b, {matches.Pairs(), matches.Pairs() + matches.Size()}, options,
        [&](Model model, const RansacOptions& ransac) { return matcher.Verify(matches, model, ransac); }));
  }
  return rows;
}

PairRows VerifyMatches(Matcher& matcher, const View& a, const View& b, const std::vector<Match>& matches,
                       const CollectionOptions& options) {
  std::vector<float> in_a;
  std::vector<float> in_b;
  for (const Match& match : matches) {
    const Keypoint& first = a.features.Keypoints()[match.a];
    const Keypoint& second = b.features.Keypoints()[match.b];
    in_a.insert(in_a.end(), {first.x, first.y});
    in_b.insert(in_b.end(), {second.x, second.y});
  }
  return Judge(matcher, a, b, matches, options, [&](Model model, const RansacOptions& ransac) {
    return matcher.Verify(in_a.data(), in_b.data(), static_cast<int>(matches.size()), model, ransac);
  });
}

}  // namespace cudasift::collection
