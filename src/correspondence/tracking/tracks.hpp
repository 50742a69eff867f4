// What the steps of a tracker share. All of it lies on the device, so that every frame queues the same steps.
#pragma once

#include "correspondence/steps/patch_fit.hpp"
#include "math/pixels.hpp"

namespace cudasift::math::steps {

struct Track {
  std::int64_t id;
  Vec2 at;
  Vec2 velocity;  // in pixels a frame
  Mat2 shape;     // from its reference patch to the frame
  int age;
  int hidden;  // for so many frames; 0 while it is seen
  int patch;   // the index of its reference patch. A free place in the list keeps one too
  int renew;   // whether that is to be taken from this frame
};

// Where a track lies in the new frame, or where it is expected if it was not found.
struct Sighting {
  // Less sure ones are mostly edges, which may have slid along themselves.
  static constexpr float kSureDeviation = 0.35F;

  Vec2 at;
  Mat2 shape;
  float correlation = 0;  // with the reference patch; 0 if it was not found
  float deviation = 0;    // of `at`, in pixels, as the fit estimates it
  float recent = 0;       // the correlation with the last frame's patch,
  float context = 0;      // and with one of twice the size

  [[nodiscard]] CUDASIFT_HD bool IsFound() const { return correlation > 0; }
  [[nodiscard]] CUDASIFT_HD bool IsSure() const { return IsFound() && deviation < kSureDeviation; }
};

// What the steps with one block need of a sighting. A block takes long to read the whole structs.
struct alignas(8) Outcome {
  int cell;       // of the corners' field; negative if the track was not found
  bool was_seen;  // in the last frame, at a place that is not masked now
  bool is_confirmed;
  bool has_moved;  // surely
};

struct Census {
  std::int64_t next_id;
  int count;        // of the tracks, hidden or not
  float confirmed;  // their share in the latest frame; see JudgeView
  int lost;
  int seen;   // how many of them are not hidden
  int added;  // and how many began in the latest frame
  int width;  // of the frame that they lie in
  int height;
};

// The tracks are in the order of their ids, so the older of two comes first.
struct TrackList {
  Census* census;
  Track* tracks;
  Sighting* sightings;
  Outcome* outcomes;
  Patch* patches;
  int max_seen;  // as many again may be hidden
  int width;     // of the new frame
  int height;

  // No track goes on in a frame of another size. The host cannot know, since a graph's replay may lie
  // between.
  [[nodiscard]] CUDASIFT_HD int Count() const {
    return census->width == width && census->height == height ? census->count : 0;
  }
  [[nodiscard]] CUDASIFT_HD int Capacity() const { return 2 * max_seen; }
};

// Square cells over the frame, numbered row by row.
struct FrameCells {
  FrameCells() = default;
  FrameCells(int width, int height, int cell_side)
      : side(cell_side), columns(DivideUp(width, side)), rows(DivideUp(height, side)) {}

  [[nodiscard]] CUDASIFT_HD int Count() const { return columns * rows; }
  [[nodiscard]] CUDASIFT_HD bool Has(int column, int row) const {
    return column >= 0 && column < columns && row >= 0 && row < rows;
  }

  // Of a point in the frame.
  [[nodiscard]] CUDASIFT_HD int CellOf(Vec2 at) const {
    return static_cast<int>(at.y) / side * columns + static_cast<int>(at.x) / side;
  }

  int side;
  int columns;
  int rows;
};

inline constexpr int kNoOwner = 1 << 30;

// Gives each cell to the oldest track that asks for it. cell_of(index) is negative for one that does not.
template <class Team, class CellOf>
CUDASIFT_HD void ClaimCells(const TrackList& list, const FrameCells& cells, int* owners, const Team& team,
                            const CellOf& cell_of) {
  ForEach(cells.Count(), team, [&](int cell) { owners[cell] = kNoOwner; });
  ForEach(list.Count(), team, [&](int i) {
    if (const int cell = cell_of(i); cell >= 0) LowerTo(owners + cell, i);
  });
}

CUDASIFT_HD bool IsInFrame(const Region& region, Vec2 at) {
  const Vec2 last{static_cast<float>(region.width - 1), static_cast<float>(region.height - 1)};
  const Vec2 margin{4, 4};  // nearer to the edge, too much of a patch is missing
  return Box{margin, last - margin}.Holds(at);
}

// Whether a track may be seen there.
CUDASIFT_HD bool IsInView(const Region& region, Vec2 at) {
  constexpr float kSigma = 2;  // a keypoint of this scale keeps as far from holes as a patch must
  return IsInFrame(region, at) && Contains(region, at.x, at.y, kSigma);
}

}  // namespace cudasift::math::steps
