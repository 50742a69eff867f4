// The steps between matches and the public results.
#pragma once

#include "correspondence/steps/consensus.hpp"
#include "correspondence/steps/growth.hpp"

namespace cudasift::math::steps {

struct PointArrays {
  SummaryOut summary;
  Vec2* a;
  Vec2* b;
  float* scores;

  CUDASIFT_HD void Set(int row, Vec2 in_a, Vec2 in_b, float score) const {
    a[row] = in_a;
    b[row] = in_b;
    scores[row] = score;
  }

  CUDASIFT_HD void SetCount(int rows) const {
    Summary counted{};
    counted.rows = rows;
    Publish(counted, summary);
  }
};

// Correspondences, of which no two share a feature -> matches in the order of `a`. There is one item.
struct WriteMatches : StepOf<TeamKind::kBlock, kOneThread> {
  FeatureArrays a;
  const Correspondence* matches;
  int slots;
  int* partners;  // scratch, for each of a's features
  MatchArrays out;

  template <class Team>
  CUDASIFT_HD void operator()(int /*item*/, const Team& team) const {
    const int count = CountOf(a);
    for (int i = team.Rank(); i < count; i += Team::kSize) partners[i] = -1;
    team.Sync();
    for (int i = team.Rank(); i < slots; i += Team::kSize) {
      if (matches[i].Exists()) partners[matches[i].a] = matches[i].b;
    }
    team.Sync();
    const Share share(count, team);
    int own = 0;
    for (int i = share.begin; i < share.end; ++i) own += partners[i] >= 0 ? 1 : 0;
    int row = team.ExclusiveSum(own);
    for (int i = share.begin; i < share.end; ++i) {
      if (partners[i] >= 0) out.pairs[row++] = {i, partners[i]};
    }
    if (team.Rank() == Team::kSize - 1) out.summary.resident->rows = row;
  }
};

// Completes them. An item is a row.
struct WriteDistances : StepOf<TeamKind::kThread, kOneThread> {
  FeatureArrays a;
  FeatureArrays b;
  MatchArrays out;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    const int rows = out.summary.resident->rows;
    if (item == 0 && out.summary.host != nullptr) out.summary.host->rows = rows;
    if (item < rows) out.distances[item] = DescriptorDistance(a, out.pairs[item].a, b, out.pairs[item].b);
  }
};

// A grid's matches -> points. An item is a row.
struct WriteCorrespondences : StepOf<TeamKind::kThread, kOneThread> {
  Grid grid;
  PointArrays out;
  float* sharpness;  // of each row

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    if (item == 0) out.SetCount(grid.Count());
    if (item >= grid.Count()) return;
    const Correspondence& match = grid.matches[item];
    out.Set(item, match.at[kInA], match.at[kInB], match.score);
    sharpness[item] = SharpnessOf(match);
  }
};

// Matches -> points. An item is a row.
struct WritePoints : StepOf<TeamKind::kThread, kOneThread> {
  const Keypoint* in_a;
  const Keypoint* in_b;
  MatchArrays matches;
  PointArrays out;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    const int rows = matches.summary.resident->rows;
    if (item == 0) out.SetCount(rows);
    if (item >= rows) return;
    const Match pair = matches.pairs[item];
    out.Set(item, PositionOf(in_a[pair.a]), PositionOf(in_b[pair.b]),
            1 - Squared(matches.distances[item]) / 2);
  }
};

// Keypoint i of each image -> match i.
struct PairKeypoints : StepOf<TeamKind::kThread, kOneThread> {
  const Keypoint* in_a;
  const Keypoint* in_b;
  Correspondence* out;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    out[item] = CorrespondenceOf(in_a, item, in_b, item);
  }
};

// Those matches -> points, with the keypoints' own where a match was dropped. An item is a row.
struct WriteAligned : StepOf<TeamKind::kThread, kOneThread> {
  const Keypoint* in_a;
  const Keypoint* in_b;
  const Correspondence* matches;
  int count;
  PointArrays out;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    if (item == 0) out.SetCount(count);
    if (item >= count) return;
    const Correspondence& match = matches[item];
    out.Set(item, PositionOf(in_a[item]), match.Exists() ? match.at[kInB] : PositionOf(in_b[item]),
            match.score);
  }
};

// Two sets of points -> one, with the first's rows first. An item is a row.
struct JoinPoints : StepOf<TeamKind::kThread, kOneThread> {
  PointArrays parts[2];
  int counts[2];
  PointArrays out;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    if (item == 0) out.SetCount(counts[0] + counts[1]);
    if (item >= counts[0] + counts[1]) return;
    const PointArrays& part = parts[item < counts[0] ? 0 : 1];
    const int row = item < counts[0] ? item : item - counts[0];
    out.Set(item, part.a[row], part.b[row], part.scores[row]);
  }
};

// Points -> those that fit their model. There is one item.
struct KeepInliers : StepOf<TeamKind::kBlock, kOneThread> {
  PointArrays all;
  GeometryArrays geometry;
  PointArrays out;

  template <class Team>
  CUDASIFT_HD void operator()(int /*item*/, const Team& team) const {
    Summary summary = *geometry.summary.resident;
    const Share share(summary.inliers > 0 ? summary.rows : 0, team);
    int own = 0;
    for (int i = share.begin; i < share.end; ++i) own += geometry.inliers[i];
    int row = team.ExclusiveSum(own);
    for (int i = share.begin; i < share.end; ++i) {
      if (geometry.inliers[i] != 0) out.Set(row++, all.a[i], all.b[i], all.scores[i]);
    }
    summary.rows = row;
    if (team.Rank() == Team::kSize - 1) Publish(summary, out.summary);
  }
};

}  // namespace cudasift::math::steps
