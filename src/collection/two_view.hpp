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

}  // namespace cudasift::collection
