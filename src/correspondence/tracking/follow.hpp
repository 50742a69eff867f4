// Finds the tracks in the new frame. A shift from the last frame, from coarse to fine, brings a track near
// its place (Lucas and Kanade, 1981). An affine fit to its reference patch then puts it there, so that errors
// do not add up from frame to frame (Shi and Tomasi, 1994).
#pragma once

#include "correspondence/steps/pyramid.hpp"
#include "correspondence/tracking/motion.hpp"

namespace cudasift::math::steps {

// A window that is nearly flat averages the most noise. Alignment's gave 15% more drift.
template <int kTerms, class Team>
using TrackFit = PatchFit<kTerms, 300, Team>;

template <class Team>
CUDASIFT_HD TrackFit<kWarpTerms, Team> ReferenceOf(const TrackList& list, const Track& track,
                                                   const Team& team) {
  constexpr float kShapeDamping = 3e-4F;
  return {list.patches[track.patch].Centre(), Patch::kPitch, team, kShapeDamping};
}

// Between two pairs of pixels.
CUDASIFT_HD float Blend(const float* above, const float* below, Vec2 part) {
  const float top = above[0] + part.x * (above[1] - above[0]);
  const float bottom = below[0] + part.x * (below[1] - below[0]);
  return top + part.y * (bottom - top);
}

// The samples of a plane under an affine map. The edge pixels repeat outside.
template <class Team>
class WarpedPatch {
 public:
  CUDASIFT_HD WarpedPatch(const GreyPlane& plane, Vec2 centre, const Mat2& shape)
      : plane_(plane), centre_(centre), shape_(shape) {}

  CUDASIFT_HD float operator()(int column, int row) const {
    Vec2 part;
    const float* above = plane_.pixels + Locate(column, row, part);
    return Blend(above, above + plane_.width, part);
  }

  // The index of the pixel above and to the left of a sample.
  CUDASIFT_HD int Locate(int column, int row, Vec2& part) const {
    const Vec2 at = centre_ + shape_ * PatchOffset(column, row);
    const float x = FastMin(FastMax(0, at.x), static_cast<float>(plane_.width) - 1.01F);
    const float y = FastMin(FastMax(0, at.y), static_cast<float>(plane_.height) - 1.01F);
    part = {x - static_cast<float>(static_cast<int>(x)), y - static_cast<float>(static_cast<int>(y))};
    return static_cast<int>(y) * plane_.width + static_cast<int>(x);
  }

 private:
  GreyPlane plane_;
  Vec2 centre_;
  Mat2 shape_;
};

// The CPU fetches the pixels in a loop of their own, so that the loops before and after it become vectors.
template <>
class WarpedPatch<Solo> {
 public:
  CUDASIFT_HD WarpedPatch(const GreyPlane& plane, Vec2 centre, const Mat2& shape) {
    const WarpedPatch<void> map(plane, centre, shape);
    int places[kSize];
    for (int i = 0; i < kSize; ++i) places[i] = map.Locate(i % kPatchColumns, i / kPatchColumns, parts_[i]);
    CUDASIFT_UNROLL(8)
    for (int i = 0; i < kSize; ++i) {
      memcpy(above_[i], plane.pixels + places[i], sizeof above_[i]);
      memcpy(below_[i], plane.pixels + places[i] + plane.width, sizeof below_[i]);
    }
  }

  CUDASIFT_HD float operator()(int column, int row) const {
    const int i = row * kPatchColumns + column;
    return Blend(above_[i], below_[i], parts_[i]);
  }

 private:
  static constexpr int kSize = kPatchSide * kPatchColumns;

  Vec2 parts_[kSize];
  float above_[kSize][2];
  float below_[kSize][2];
};

class FramePair {
 public:
  GreyPyramid last;
  GreyPyramid next;
  Region region;  // of the next

  // Improves the shift of the patch at a point of the last frame in one level, and returns the correlation.
  // Near the edge, the nearest patch that lies in both frames stands in for it.
  template <class Team>
  CUDASIFT_HD float Shift(int level, Vec2 at, Vec2& shift, const Team& team) const {
    const GreyPlane& from = last.levels[level];
    const int width = from.width;
    const float zoom = PowerOfTwo(-level);
    constexpr float kLow = kPatchRadius + 1;
    const Vec2 high{static_cast<float>(width) - kLow - 2, static_cast<float>(from.height) - kLow - 2};
    Vec2 moved = zoom * shift;
    const auto centre_in = [&](float place, float motion, float end) {
      return rintf(Clamp(zoom * place, kLow + Max(0.0F, 1 - motion), end - Max(0.0F, motion + 1)));
    };
    const Vec2 centre{centre_in(at.x, moved.x, high.x), centre_in(at.y, moved.y, high.y)};
    if (!Box{{kLow, kLow}, high}.Holds(centre)) return 0;
    const TrackFit<kShiftTerms, Team> fit(
        from.pixels + static_cast<int>(centre.y) * width + static_cast<int>(centre.x), width, team);
    if (fit.IsFlat()) return 0;
    float correlation = 0;
    for (int round = 0; round < kShiftRounds; ++round) {
      const Vec2 there = centre + moved;
      if (!Box{{kLow - 1, kLow - 1}, high}.Holds(there)) break;
      const int x = static_cast<int>(there.x);
      const int y = static_cast<int>(there.y);
      const Vec2 part = there - Vec2{static_cast<float>(x), static_cast<float>(y)};
      const float* first = next.levels[level].pixels + (y - kPatchRadius) * width + x - kPatchRadius;
      float step[kShiftTerms];
      correlation = fit.Compare(
          [&](int column, int row) {
            const float* above = first + row * width + column;
            return Blend(above, above + width, part);
          },
          step);
      if (correlation > kPerfect) break;
      const Vec2 change{Clamp(step[0], -kMaxStep, kMaxStep), Clamp(step[1], -kMaxStep, kMaxStep)};
      moved = moved - change;
      if (SquaredNorm(change) < Squared(kShiftConverged)) break;
    }
    if (correlation > kMinShiftCorrelation) shift = PowerOfTwo(level) * moved;
    return correlation;
  }

  // Fits the reference patch from a guess, which it returns if that fails.
  template <class Team>
  [[nodiscard]] CUDASIFT_HD Sighting Aligned(const TrackFit<kWarpTerms, Team>& fit,
                                             const Sighting& guess) const {
    if (fit.IsFlat()) return guess;
    Sighting found = guess;
    Mat2 warp = Identity();
    for (int round = 0; round < kWarpRounds; ++round) {
      float step[kWarpTerms];
      found.correlation = fit.Compare(WarpedPatch<Team>(next.levels[0], found.at, found.shape), step);
      if (found.correlation > kPerfect) break;
      if (round > 0 && found.correlation < kHopeless) return guess;
      CUDASIFT_UNROLLED
      for (float& term : step) term = Clamp(term, -kMaxStep, kMaxStep);
      warp = warp * WarpOf(step);
      found.shape = guess.shape * warp;
      found.at = found.at - found.shape * Vec2{step[0], step[1]};
      if (!(SquaredNorm(found.at - guess.at) < Squared(kMaxShift) &&
            SquaredNorm(warp - Identity()) < kMaxSquaredWarp))
        return guess;
      if (SquaredNorm(Vec2{step[0], step[1]}) < Squared(kWarpConverged)) break;
    }
    found.deviation = FastSqrt(fit.ShiftVariance(found.correlation));
    const bool fits = found.correlation > kMinCorrelation && found.deviation < kMaxDeviation;
    return fits && IsInView(region, found.at) ? found : guess;
  }

  // Both, from a guess of the motion. The shift begins in level `coarsest`; with -1 there is none.
  template <class Team>
  [[nodiscard]] CUDASIFT_HD Sighting Search(const TrackList& list, const Track& track, Vec2 shift,
                                            const Mat2& shape, int coarsest, const Team& team) const {
    Sighting guess{{}, shape};
    CUDASIFT_UNROLL(1)
    for (int level = coarsest; level >= 0; --level) {
      guess.context = guess.recent;
      guess.recent = Shift(level, track.at, shift, team);
    }
    guess.at = track.at + shift;
    return IsInFrame(region, guess.at) ? Aligned(ReferenceOf(list, track, team), guess) : guess;
  }

 private:
  static constexpr float kMaxStep = 2;  // in samples; Gauss-Newton overshoots on noisy patches

  // A step from such a correlation is only rounding, which would make a still camera's tracks tremble.
  static constexpr float kPerfect = 1 - 2e-6F;

  static constexpr int kShiftRounds = 6;
  static constexpr float kShiftConverged = 0.3F;       // in the level's pixels
  static constexpr float kMinShiftCorrelation = 0.5F;  // a level that fits worse leaves the shift as it was

  static constexpr int kWarpRounds = 5;
  static constexpr float kWarpConverged = 0.05F;
  static constexpr float kHopeless = 0.4F;  // the correlation at which a fit is given up

  // A fit that moves further, in pixels, or whose map changes by more in squared norm, has found other
  // texture.
  static constexpr float kMaxShift = 3;
  static constexpr float kMaxSquaredWarp = 0.5F;

  // These are lax, since RetryTracks holds a weak fit to what its neighbours do.
  static constexpr float kMinCorrelation = 0.65F;
  static constexpr float kMaxDeviation = 1.2F;
};

// Looks for each track that the last frame showed where its own velocity leads. An item is a track.
struct FollowTracks : VectorisedStepOf<TeamKind::kWarp, 64> {
  static constexpr int kMaxRegisters = 96;  // so that an H100 runs 2000 tracks and some hidden ones at once

  TrackList list;
  FramePair frames;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    if (item >= list.Count()) return;
    const Track track = list.tracks[item];
    const Sighting found = track.hidden > 0 ? Sighting{}
                                            : frames.Search(list, track, track.velocity, track.shape,
                                                            GreyPyramid::kLevels - 1, team);
    if (team.Rank() == 0) list.sightings[item] = found;
  }
};

// Looks for each track that is missing, or moved unlike its neighbours, where they lead. An item is a track.
struct RetryTracks : VectorisedStepOf<TeamKind::kWarp, 64> {
  static constexpr int kMaxRegisters = FollowTracks::kMaxRegisters;

  TrackList list;
  FramePair frames;
  MotionField field;
  FrameCells corner_cells;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    if (item >= list.Count()) return;
    const Track track = list.tracks[item];
    const Sighting found = Best(track, list.sightings[item], team);
    team.Sync();
    if (team.Rank() != 0) return;
    const bool is_confirmed = found.IsFound() && found.context > kMinContext;
    list.sightings[item] = found;
    list.outcomes[item] = {found.IsFound() ? corner_cells.CellOf(found.at) : -1,
                           track.hidden == 0 && IsInView(frames.region, track.at), is_confirmed,
                           is_confirmed && found.IsSure() && Length(found.at - track.at) > kStill};
  }

 private:
  // In pixels. A track that is further from where its neighbours lead must be the surer, the fewer move with
  // it.
  static constexpr float kExpected = 2;
  static constexpr float kMaxDeviationInGroup = 0.7F;
  static constexpr float kMaxDeviationAlone = 0.3F;

  static constexpr float kMinCorrelationAfterHiding = 0.85F;
  static constexpr float kBias = 0.02F;  // of two like patches, as on a fence, the expected one wins

  // Across a cut a tenth of the patches may fit somewhere, but far fewer do with their surroundings.
  static constexpr float kMinContext = 0.85F;
  static constexpr float kStill = 1;  // in pixels

  template <class Team>
  [[nodiscard]] CUDASIFT_HD Sighting Best(const Track& track, const Sighting& first, const Team& team) const {
    Neighbourhood own;
    Neighbourhood& neighbours = team.Shared(own);
    const bool has_neighbours = neighbours.Gather(field, track.at, team);
    const Neighbourhood::Flow flow =
        has_neighbours ? neighbours.Fit(team) : Neighbourhood::Flow{track.velocity, {}};
    const Sighting expected{track.at + flow.shift, (Identity() + flow.slope) * track.shape};
    const auto is_expected = [&](const Sighting& found) {
      return Length(found.at - expected.at) < kExpected;
    };
    if (first.IsFound() && (!has_neighbours || is_expected(first))) return first;

    const auto is_credible = [&](const Sighting& found) {
      if (!found.IsFound()) return false;
      if (track.hidden > 0) return found.IsSure() && found.correlation > kMinCorrelationAfterHiding;
      return is_expected(found) || found.deviation < kMaxDeviationAlone ||
             (found.deviation < kMaxDeviationInGroup && neighbours.Support(found.at - track.at, team));
    };
    const Sighting best = is_credible(first) ? first : expected;
    const Sighting second =
        frames.Search(list, track, flow.shift, expected.shape, track.hidden > 0 ? -1 : 1, team);
    return second.correlation + kBias > best.correlation && is_credible(second) ? second : best;
  }
};

// Copies the new frame's pyramid over the last one's. Swapping the two would change the next frame's
// launches, which a graph's replay cannot. An item is a run of floats.
struct KeepFrame : StepOf<TeamKind::kWarp, 1 << 14> {
  static constexpr int kRun = 128;  // Carver's alignment, so no run crosses into another level

  static_assert(kRun <= 32 * RowRuns::kPixelsAThread);

  GreyPyramid from;
  float* to;  // it follows the other in memory

  [[nodiscard]] int Items() const { return static_cast<int>((to - from.levels[0].pixels) / kRun); }

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    const std::ptrdiff_t offset = std::ptrdiff_t{item} * kRun;
    const float* first = from.levels[0].pixels + offset;
    std::ptrdiff_t left = 0;  // in the run's level
    CUDASIFT_UNROLLED
    for (const GreyPlane& level : from.levels) {
      if (level.pixels <= first) left = level.pixels + level.width * level.height - first;
    }
    const RowRuns::Run run{0, 0, left < kRun ? static_cast<int>(left) : kRun};
    run.Fill(to + offset, team, [&](int i) { return first[i]; });
  }
};

}  // namespace cudasift::math::steps
