// The two-view rule: from the features of pairs of images to their rows in the database.
#pragma once

#include <vector>

#include "collection/colmap/database.hpp"
#include "cudasift/collection.hpp"
#include "cudasift/matcher.hpp"

namespace cudasift::collection {

// One image of a pair.
struct View {
  Id id;
  Features features;  // on the matcher's device
  StoredCamera camera;
};

// The first has the lower id.
using ViewPair = std::pair<const View*, const View*>;

// The rows of each pair, which do not depend on the rest of the batch.
std::vector<PairRows> MatchPairs(Matcher& matcher, const std::vector<ViewPair>& pairs,
                                 const CollectionOptions& options);

// The rows of a pair whose matches are given. The features need no descriptors.
PairRows VerifyMatches(Matcher& matcher, const View& a, const View& b, const std::vector<Match>& matches,
                       const CollectionOptions& options);

}  // namespace cudasift::collection
