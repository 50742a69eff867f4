// All the steps of image matching, for the back ends to run. team.hpp says what a step is.
#pragma once

#include <variant>

#include "math/pair/align.hpp"
#include "math/pair/consensus.hpp"
#include "math/pair/growth.hpp"
#include "math/pair/output.hpp"
#include "math/pair/sort.hpp"
#include "math/pair/tilt.hpp"

namespace cudasift::math::pair {

using Step = std::variant<MakeGrey, MakeLevel<1>, MakeLevel<2>, RenderView, JoinViews, LayCells, CountLinks,
                          ScanCells, ListMembers, PlaceLinks, ProposeLinks, ShareVotes, Vote, KeepUnique,
                          RequireEvidence, ListTargets, Grow, Extrapolate, AlignLinks, WriteMatches,
                          WriteDistances, WriteLinks, WritePoints, PairKeypoints, WriteAligned, KeepInliers>;

}  // namespace cudasift::math::pair
