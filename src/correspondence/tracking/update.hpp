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

// Decides whether the view was lost, which ends all tracks, and gives the others their cells. There is one
// item.
struct JudgeView : StepOf<TeamKind::kBlock, kOneThread> {
  TrackList list;
  CornerField field;

  // Of the tracks that were seen, either a large share must be confirmed, or a few must have moved. Those on
  // a caption or a logo, which outlasts a cut, stand still.
  static constexpr float kLargeShare = 0.15F;
  static constexpr float kPartOfLastShare = 0.35F;
  static constexpr float kSmallShare = 0.04F;
  static constexpr float kChance = 0.5F;  // times the root of their number: what luck may add

  template <class Team>
  CUDASIFT_HD void operator()(int /*item*/, const Team& team) const {
    const Census last = *list.census;
    const int count = list.Count();
    const auto how_many = [&](bool Outcome::*flag) {
      return static_cast<float>(CountIf(count, team, [&](int i) { return list.outcomes[i].*flag; }));
    };
    const float seen = how_many(&Outcome::was_seen);
    const float confirmed = how_many(&Outcome::is_confirmed) / Max(seen, 1.0F);
    const bool holds = confirmed > Max(kLargeShare, kPartOfLastShare * last.confirmed) ||
                       how_many(&Outcome::has_moved) > kSmallShare * seen + kChance * FastSqrt(seen);
    if (team.Rank() == 0) {
      *list.census = {last.next_id, holds ? count : 0, confirmed, !holds && last.count > 0 ? 1 : 0, 0, 0,
                      list.width,   list.height};
    }
    ForEach(kRanks, team, [&](int rank) { field.histogram[rank] = 0; });
    ClaimCells(list, field.cells, field.owners, team, [&](int i) { return list.outcomes[i].cell; });
  }
};

enum class Fate : std::uint8_t {
  kEnded,
  kHidden,
  kSeen,
  kCrowded
};  // the last is seen beside an older track

// How the next list is made from this one. Each array has an element for each place.
struct Succession {
  Track* advanced;
  Fate* fates;

  // By the places of the next list.
  int* sources;  // the place in this one
  int* cells;    // of a new track's corner
  int* rows;     // in the result, or -1
};

// Moves each track to its sighting, and decides whether it ends. An item is a place.
struct AdvanceTracks : StepOf<TeamKind::kThread, kOneThread> {
  TrackList list;
  CornerField field;
  Region region;
  Succession next;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    const bool exists = item < list.Count();
    next.advanced[item] = exists ? Advanced(list.tracks[item], list.sightings[item]) : list.tracks[item];
    if (exists) next.fates[item] = FateOf(item);
  }

 private:
  static constexpr int kMaxHiddenFrames = 5;

  // Of two tracks that come so near, in pixels, the younger ends. At most half a cell, and the frame's
  // margin.
  static constexpr float kTwin = 2;

  // Each renewal of a reference patch adds the error of one fit. So it waits until the patch is stretched by
  // so much, or fits weakly and leaves so many times the residual that the last frame's does. Noise alone
  // weakens both alike.
  static constexpr float kMaxStretch = 1.5F;
  static constexpr float kWeakCorrelation = 0.97F;
  static constexpr float kMaxResidualRatio = 2;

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

  [[nodiscard]] CUDASIFT_HD Fate FateOf(int i) const {
    const Sighting& found = list.sightings[i];
    if (!found.IsFound())
      return list.tracks[i].hidden < kMaxHiddenFrames && IsInFrame(region, found.at) ? Fate::kHidden
                                                                                     : Fate::kEnded;
    if (!field.HasTrackNear(list.outcomes[i].cell, 1, i)) return Fate::kSeen;
    bool has_twin = false;
    CUDASIFT_UNROLLED
    for (int corner = 0; corner < 4; ++corner) {
      const Vec2 probe = found.at + Vec2{corner % 2 == 0 ? -kTwin : kTwin, corner < 2 ? -kTwin : kTwin};
      const int owner = field.owners[field.cells.CellOf(probe)];
      has_twin |= owner < i && Length(list.sightings[owner].at - found.at) < kTwin;
    }
    return has_twin ? Fate::kEnded : Fate::kCrowded;
  }
};

// Plans the next list: the tracks that go on, then the best corners, then the free places. There is one item.
struct OrderTracks : StepOf<TeamKind::kBlock, kOneThread> {
  TrackList list;
  CornerField field;
  Succession next;

  template <class Team>
  CUDASIFT_HD void operator()(int /*item*/, const Team& team) const {
    Census census = *list.census;
    const Share share(census.count, team);
    const auto is_seen = [&](int i) { return next.fates[i] >= Fate::kSeen; };
    const auto is_hidden = [&](int i) { return next.fates[i] == Fate::kHidden; };
    const auto is_crowded = [&](int i) { return next.fates[i] == Fate::kCrowded; };
    int seen = team.Sum(share.CountIf(is_seen));
    int hidden = team.Sum(share.CountIf(is_hidden));
    seen -= EndYoungest(seen - list.max_seen, share, team, is_seen);
    seen -= EndYoungest(seen + field.histogram[kPioneer] - list.max_seen, share, team, is_crowded);
    hidden -= EndYoungest(hidden - list.max_seen, share, team, is_hidden);
    const int kept = seen + hidden;

    int row = team.ExclusiveSum(share.CountIf(is_seen));
    int place = row + team.ExclusiveSum(share.CountIf(is_hidden));
    for (int i = share.begin; i < share.end; ++i) {
      if (next.fates[i] == Fate::kEnded) {
        next.sources[kept + i - place] = i;
      } else {
        next.rows[place] = is_seen(i) ? row++ : -1;
        next.sources[place++] = i;
      }
    }
    ForEach(list.Capacity() - census.count, team,
            [&](int i) { next.sources[census.count + i] = census.count + i; });

    census.added = ChooseCorners(list.max_seen - seen, next.cells + kept, team);
    ForEach(census.added, team, [&](int i) { next.rows[kept + i] = seen + i; });
    census.next_id += census.added;
    census.count = kept + census.added;
    census.seen = seen + census.added;
    if (team.Rank() == 0) *list.census = census;
  }

 private:
  // Ends up to `wanted` of the tracks that pass the test, and returns how many.
  template <class Team, class Test>
  [[nodiscard]] CUDASIFT_HD int EndYoungest(int wanted, const Share& share, const Team& team,
                                            const Test& test) const {
    if (wanted <= 0) return 0;
    const int own = share.CountIf(test);
    const int total = team.Sum(own);
    int older = team.ExclusiveSum(own);
    for (int i = share.begin; i < share.end; ++i) {
      if (test(i) && older++ >= total - wanted) next.fates[i] = Fate::kEnded;
    }
    return Min(wanted, total);
  }

  // The highest rank that more than `wanted` corners reach, or 0.
  template <class Team>
  [[nodiscard]] CUDASIFT_HD int Bar(int wanted, const Team& team) const {
    const Share share(kRanks, team);
    int own = 0;
    for (int rank = share.begin; rank < share.end; ++rank) own += field.histogram[rank];
    int reach = team.Sum(own);
    reach -= team.ExclusiveSum(own);
    int passed = 0;
    for (int rank = share.begin; rank < share.end; reach -= field.histogram[rank++])
      passed += rank > 0 && reach > wanted ? 1 : 0;
    return team.Sum(passed);
  }

  // Lists the cells of up to `wanted` corners, and returns how many: those above the bar, and then some at
  // it.
  template <class Team>
  CUDASIFT_HD int ChooseCorners(int wanted, int* chosen, const Team& team) const {
    const int bar = Bar(wanted, team);
    const int cells = field.cells.Count();
    int count = 0;
    for (int turn = 0; turn < (bar > 0 ? 2 : 1) && count < wanted; ++turn) {
      const auto is_chosen = [&](int i) { return turn == 0 ? field.ranks[i] > bar : field.ranks[i] == bar; };
      int own = 0;
      int first = 0;
      CUDASIFT_UNROLL(8)
      for (int i = team.Rank(); i < cells; i += Team::kSize) {
        first = own == 0 ? i : first;
        own += is_chosen(i) ? 1 : 0;
      }
      int place = count + team.ExclusiveSum(own);
      for (int i = first, end = Min(place + own, wanted); place < end; i += Team::kSize) {
        if (is_chosen(i)) chosen[place++] = i;
      }
      count = Min(count + team.Sum(own), wanted);
    }
    return count;
  }
};

// Makes the next list, and takes the reference patches that are due. An item is a place.
struct PlaceTracks : VectorisedStepOf<TeamKind::kWarp, 1 << 13> {
  TrackList list;
  Succession next;
  const Corner* corners;
  GreyPlane greys;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    const Census census = *list.census;
    Track track = next.advanced[next.sources[item]];
    if (const int from_end = census.count - item; from_end > 0 && from_end <= census.added)
      track = {
          census.next_id - from_end, corners[next.cells[item]].at, {0, 0}, Identity(), 0, 0, track.patch, 1};
    if (team.Rank() == 0) list.tracks[item] = track;
    if (item >= census.count || track.renew == 0) return;
    list.patches[track.patch].Fill(team, [&](Vec2 offset) { return greys.Bilinear(track.at + offset); });
  }
};

struct TrackArrays {
  SummaryOut summary;  // `inliers` is 1 if the view was lost
  std::int64_t* ids;
  Vec2* points;
  int* ages;
};

// The tracks that are seen. An item is a place.
struct WriteTracks : StepOf<TeamKind::kThread, kOneThread> {
  TrackList list;
  const int* rows;
  TrackArrays out;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    if (item == 0) Publish({list.Count() > 0 ? list.census->seen : 0, list.census->lost, {}}, out.summary);
    if (item >= list.Count() || rows[item] < 0) return;
    const Track& track = list.tracks[item];
    out.ids[rows[item]] = track.id;
    out.points[rows[item]] = track.at;
    out.ages[rows[item]] = track.age;
  }
};

}  // namespace cudasift::math::steps
