// All the steps of image matching and of tracking, for the back ends to run. team.hpp says what a step is.
#pragma once

#include <variant>

#include "correspondence/steps/align.hpp"
#include "correspondence/steps/consensus.hpp"
#include "correspondence/steps/growth.hpp"
#include "correspondence/steps/output.hpp"
#include "correspondence/steps/overlay.hpp"
#include "correspondence/steps/repeats.hpp"
#include "correspondence/steps/sort.hpp"
#include "correspondence/steps/tilt.hpp"
#include "correspondence/structure/refine.hpp"
#include "correspondence/structure/sweep.hpp"
#include "correspondence/tracking/follow.hpp"
#include "correspondence/tracking/update.hpp"

namespace cudasift::math::steps {

using Step = std::variant<
    MakeLevel<1>, MakeLevel<2>, RenderView, JoinViews, FitCells, CountPerCell, ScanCells, ListMembers,
    PlaceInCells, Propose, ShareVotes, NarrowVote, WideVote, KeepUnique, RequireEvidence, ListTargets, Grow,
    Extrapolate, AddMatches, Align, WriteMatches, WriteDistances, WriteCorrespondences, WritePoints,
    PairKeypoints, WriteAligned, KeepInliers, ListSeeds, FindTraits, DropRepeats, DropOverlays, JoinPoints,
    // The structure search
    FindFill, SampleSweep, PoolGradients, BlurCellRows, FindFloors, NormaliseCells, CutPatches,
    SumNearNeighbours, WidenMaxima, FindBestPlaces, ScoreHypotheses, DropPeriodic, ChooseBest, WeighPeaks,
    FindSupport, WeighHypotheses, PlaceKnots, SampleWarped, MultiplyBlocks, FindSharpPeaks, WritePeaks,
    // Tracking
    ClearTracks, FollowTracks, MapMotion, RetryTracks, JudgeView, AdvanceTracks, MeasureCorners, PickCorners,
    RankCorners, OrderTracks, PlaceTracks, KeepFrame, WriteTracks>;

}  // namespace cudasift::math::steps
