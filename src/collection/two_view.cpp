#include "collection/two_view.hpp"

namespace cudasift::collection {
namespace {

// COLMAP's defaults. Its largest distance is an angle of 0.7.
constexpr MatchOptions kMatching{0.8F, 0.6858F, true};
constexpr RansacOptions kVerification{4, 10000, 15};
constexpr double kPlanarShare = 0.8;

PairRows MatchPair(Matcher& matcher, Id first, const Features& a, Id second, const Features& b) {
  PairRows rows{first, second};
  const Matches matches = matcher.Match(a, b, kMatching);
  if (matches.Size() < kVerification.min_inliers) return rows;
  const Geometry general = matcher.Verify(matches, Model::kFundamental, kVerification);
  const Geometry planar = matcher.Verify(matches, Model::kHomography, kVerification);
  rows.matches.assign(matches.Pairs(), matches.Pairs() + matches.Size());
  rows.fundamental = general.Matrix();
  rows.homography = planar.Matrix();
  const std::uint8_t* fits = (planar.InlierCount() > general.InlierCount() ? planar : general).Inliers();
  for (const Match& match : rows.matches) {
    if (*fits++ != 0) rows.inliers.push_back(match);
  }
  if (rows.inliers.empty()) return rows;
  const bool flat = planar.InlierCount() > kPlanarShare * general.InlierCount();
  rows.configuration = flat ? Configuration::kPlanarOrPanoramic : Configuration::kUncalibrated;
  return rows;
}

}  // namespace

std::vector<PairRows> MatchPairs(Matcher& matcher, const std::vector<ViewPair>& pairs,
                                 const CollectionOptions& /*options*/) {
  std::vector<PairRows> rows;
  rows.reserve(pairs.size());
  for (const auto& [a, b] : pairs) rows.push_back(MatchPair(matcher, a->id, a->features, b->id, b->features));
  return rows;
}

}  // namespace cudasift::collection
