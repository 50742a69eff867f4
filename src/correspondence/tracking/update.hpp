// Ends tracks, starts new ones, and writes the result.
#pragma once

#include <climits>

#include "correspondence/steps/sort.hpp"
#include "correspondence/tracking/corners.hpp"

namespace cudasift::math::steps {

// An item is a place in the list.
struct ClearTracks : StepOf<TeamKind::kThread, kOneThread> {
  TrackList list;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    list.tracks[item] = {0, {}, {}, {}, 0, 0, item, 0};
    if (item == 0) *list.census = {};
  }
};

// Decides which tracks end, and gives the others their cells. There is one item.
struct EndTracks : StepOf<TeamKind::kBlock, kOneThread> {
  TrackList list;
  CornerField field;
  Region region;

  template <class Team>
  CUDASIFT_HD void operator()(int /*item*/, const Team& team) const {
    const int count = list.Count();
    const auto seen = static_cast<float>(CountIf(count, team, [&](int i) {
      return list.tracks[i].hidden == 0 && IsInView(region, list.tracks[i].at);
    }));
    const float confirmed =
        static_cast<float>(CountIf(count, team, [&](int i) { return IsConfirmed(i); })) / Max(seen, 1.0F);
    Census& census = *list.census;
    const bool lost = census.count > 0 && !IsSameView(count, seen, confirmed, team);
    team.Sync();
    if (team.Rank() == 0)
      census = {census.next_id, lost ? 0 : count, confirmed, lost ? 1 : 0, list.width, list.height};
    team.Sync();
    ClaimCells(list, field.cells, field.owners, team, [&](int i) {
      return list.sightings[i].IsFound() ? field.cells.CellOf(list.sightings[i].at) : -1;
    });
    ForEach(list.Count(), team, [&](int i) { list.sightings[i].ended = Ends(i) ? 1 : 0; });
  }

 private:
  static constexpr int kMaxHiddenFrames = 5;

  // Of two tracks that come so near, in pixels, the younger ends. At most half a cell, and the frame's
  // margin.
  static constexpr float kTwin = 2;

  // Across a cut a tenth of the patches may fit somewhere, but far fewer do with their surroundings.
  [[nodiscard]] CUDASIFT_HD bool IsConfirmed(int i) const {
    constexpr float kMinContext = 0.85F;
    return list.sightings[i].IsFound() && list.sightings[i].context > kMinContext;
  }

  // Of the tracks that were seen and are not masked now, either a large share is confirmed, or a few sure
  // ones have moved. Those on a caption or a logo, which outlasts a cut, stand still.
  template <class Team>
  [[nodiscard]] CUDASIFT_HD bool IsSameView(int count, float seen, float confirmed, const Team& team) const {
    constexpr float kLargeShare = 0.15F;
    constexpr float kPartOfLastShare = 0.35F;
    constexpr float kSmallShare = 0.04F;
    constexpr float kChance = 0.5F;  // times the root of their number: what luck may add
    constexpr float kStill = 1;      // in pixels
    if (confirmed > Max(kLargeShare, kPartOfLastShare * list.census->confirmed)) return true;
    const int moved = CountIf(count, team, [&](int i) {
      const Sighting& found = list.sightings[i];
      return IsConfirmed(i) && found.IsSure() && Length(found.at - list.tracks[i].at) > kStill;
    });
    return static_cast<float>(moved) > kSmallShare * seen + kChance * FastSqrt(seen);
  }

  [[nodiscard]] CUDASIFT_HD bool Ends(int i) const {
    const Sighting& found = list.sightings[i];
    if (!found.IsFound()) return list.tracks[i].hidden >= kMaxHiddenFrames || !IsInFrame(region, found.at);
    bool has_twin = false;
    CUDASIFT_UNROLLED
    for (int corner = 0; corner < 4; ++corner) {
      const Vec2 probe = found.at + Vec2{corner % 2 == 0 ? -kTwin : kTwin, corner < 2 ? -kTwin : kTwin};
      const int owner = field.owners[field.cells.CellOf(probe)];
      has_twin |= owner < i && Length(list.sightings[owner].at - found.at) < kTwin;
    }
    return has_twin;
  }
};

// Moves the tracks that go on to the front of `next`, and adds the best corners. There is one item.
struct RenewList : StepOf<TeamKind::kBlock, kOneThread> {
  TrackList list;
  CornerField field;
  Track* next;

  template <class Team>
  CUDASIFT_HD void operator()(int /*item*/, const Team& team) const {
    const Census census = *list.census;
    const Share share(census.count, team);
    const auto goes_on = [&](int i) { return list.sightings[i].ended == 0; };
    const auto is_seen = [&](int i) { return list.sightings[i].IsFound(); };
    const auto is_hidden = [&](int i) { return !is_seen(i); };
    const auto is_crowded = [&](int i) {
      return is_seen(i) && field.HasTrackNear(field.cells.CellOf(list.sightings[i].at), 1, i);
    };
    int seen = team.Sum(share.CountIf([&](int i) { return goes_on(i) && is_seen(i); }));
    int hidden = team.Sum(share.CountIf(goes_on)) - seen;
    const int pioneers =
        CountIf(field.cells.Count(), team, [&](int i) { return field.ranks[i] == kPioneer; });
    seen -= EndYoungest(seen - list.max_seen, share, team, is_seen);
    seen -= EndYoungest(seen + pioneers - list.max_seen, share, team, is_crowded);
    hidden -= EndYoungest(hidden - list.max_seen, share, team, is_hidden);
    const int kept = seen + hidden;
    int before = team.ExclusiveSum(share.CountIf(goes_on));
    for (int i = share.begin; i < share.end; ++i) {
      if (goes_on(i)) {
        next[before++] = Advanced(list.tracks[i], list.sightings[i]);
      } else {
        next[kept + i - before].patch = list.tracks[i].patch;
      }
    }
    ForEach(list.Capacity() - census.count, team,
            [&](int i) { next[census.count + i].patch = list.tracks[census.count + i].patch; });
    const int added = AddCorners(list.max_seen - seen, census.next_id, next + kept, team);
    if (team.Rank() == 0)
      *list.census = {
          census.next_id + added, kept + added, census.confirmed, census.lost, list.width, list.height};
  }

 private:
  // Each renewal of a reference patch adds the error of one fit. So it waits until the patch is stretched by
  // so much, or fits weakly and leaves so many times the residual that the last frame's does. Noise alone
  // weakens both alike.
  static constexpr float kMaxStretch = 1.5F;
  static constexpr float kWeakCorrelation = 0.97F;
  static constexpr float kMaxResidualRatio = 2;

  // Ends up to `wanted` of the tracks that pass the test, and returns how many.
  template <class Team, class Test>
  [[nodiscard]] CUDASIFT_HD int EndYoungest(int wanted, const Share& share, const Team& team,
                                            const Test& test) const {
    if (wanted <= 0) return 0;
    const auto counts = [&](int i) { return list.sightings[i].ended == 0 && test(i); };
    const int own = share.CountIf(counts);
    const int total = team.Sum(own);
    int older = team.ExclusiveSum(own);
    for (int i = share.begin; i < share.end; ++i) {
      if (counts(i) && older++ >= total - wanted) list.sightings[i].ended = 1;
    }
    return Min(wanted, total);
  }

  [[nodiscard]] static CUDASIFT_HD Track Advanced(const Track& track, const Sighting& found) {
    const float size = SquaredNorm(found.shape) / 2;  // over the squared determinant, that of the inverse
    const bool stretched = size > Squared(kMaxStretch) * Min(1.0F, Squared(Determinant(found.shape)));
    const bool outdated = found.correlation < kWeakCorrelation &&
                          1 - found.correlation > kMaxResidualRatio * (1 - found.recent);
    const bool renew = found.IsFound() && (stretched || outdated);
    return {track.id,
            found.at,
            found.at - track.at,
            renew ? Identity() : found.shape,
            Min(track.age, INT_MAX - 1) + 1,
            found.IsFound() ? 0 : track.hidden + 1,
            track.patch,
            renew ? 1 : 0};
  }

  // Bisection finds the highest rank that more than `wanted` corners reach.
  template <class Team>
  CUDASIFT_HD int AddCorners(int wanted, std::int64_t first_id, Track* out, const Team& team) const {
    const int cells = field.cells.Count();
    const auto* ranks = field.ranks;
    if (wanted == 0) return 0;
    int bar = 0;
    for (int bit = kRanks / 2; bit > 0; bit /= 2) {
      if (CountIf(cells, team, [&](int i) { return ranks[i] >= bar + bit; }) > wanted) bar += bit;
    }
    int added = 0;
    for (int turn = 0; turn < (bar > 0 ? 2 : 1); ++turn) {  // those above the bar, and then those at it
      const auto is_chosen = [&](int i) { return turn == 0 ? ranks[i] > bar : ranks[i] == bar; };
      int own = 0;
      for (int i = team.Rank(); i < cells; i += Team::kSize) own += is_chosen(i) ? 1 : 0;
      int place = added + team.ExclusiveSum(own);
      const int end = Min(place + own, wanted);
      for (int i = team.Rank(); place < end; i += Team::kSize) {
        if (!is_chosen(i)) continue;
        out[place] = {first_id + place, field.corners[i].at, {0, 0}, Identity(), 0, 0, out[place].patch, 1};
        ++place;
      }
      added = Min(added + team.Sum(own), wanted);
    }
    return added;
  }
};

// Puts `next` in the list's place, and takes the reference patches that are due. An item is a place.
struct TakePatches : VectorisedStepOf<TeamKind::kWarp, 1024> {
  TrackList list;
  const Track* next;
  GreyPlane greys;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    const Track track = next[item];
    if (team.Rank() == 0) list.tracks[item] = track;
    if (item >= list.Count() || track.renew == 0) return;
    list.patches[track.patch].Fill(team, [&](Vec2 offset) { return greys.Bilinear(track.at + offset); });
  }
};

struct TrackArrays {
  SummaryOut summary;  // `inliers` is 1 if the view was lost
  std::int64_t* ids;
  Vec2* points;
  int* ages;
};

// The tracks that are seen. There is one item.
struct WriteTracks : StepOf<TeamKind::kBlock, kOneThread> {
  TrackList list;
  TrackArrays out;

  template <class Team>
  CUDASIFT_HD void operator()(int /*item*/, const Team& team) const {
    const Share share(list.Count(), team);
    const int own = share.CountIf([&](int i) { return list.tracks[i].hidden == 0; });
    const int rows = team.Sum(own);
    int row = team.ExclusiveSum(own);
    for (int i = share.begin; i < share.end; ++i) {
      const Track& track = list.tracks[i];
      if (track.hidden != 0) continue;
      out.ids[row] = track.id;
      out.points[row] = track.at;
      out.ages[row++] = track.age;
    }
    if (team.Rank() == 0) Publish({rows, list.census->lost, {}}, out.summary);
  }
};

}  // namespace cudasift::math::steps
