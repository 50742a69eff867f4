// Follows points through a video.
//
//   cudasift::Tracker tracker;
//   for (const cudasift::ImageView& frame : frames) Use(tracker.Track(frame));
#pragma once

#include <cstdint>
#include <memory>

#include "cudasift/device.hpp"
#include "cudasift/features.hpp"
#include "cudasift/image.hpp"
#include "cudasift/result.hpp"

namespace cudasift {

inline constexpr int kMaxTracks = 1 << 17;

struct TrackerOptions {
  // In one frame: 1 to kMaxTracks. It also sets how far apart new tracks start.
  int max_tracks = 2000;

  std::uint32_t reserved[7] = {};  // room to grow; leave it 0
};

// The tracks that one frame shows, by rising id. See Result for lifetime and waiting.
class CUDASIFT_API Tracks : public Result {
 public:
  Tracks() = default;

  [[nodiscard]] int Size() const;

  // Contiguous host arrays of Size() rows; null if there are none.
  [[nodiscard]] const std::int64_t* Ids() const;  // counted from 0; a tracker never uses one again
  [[nodiscard]] const float* Points() const;      // x, y, x, y, ...; the first pixel's centre is (0, 0)
  [[nodiscard]] const int* Ages() const;          // frames since the track began, hidden ones included

  // Whether this frame ended all earlier tracks: after a cut, or because it is blank or has another size. Its
  // own tracks are then all new.
  [[nodiscard]] bool Lost() const;

  // The same in GPU memory; null on the CPU. These do not wait: see OrderBefore.
  [[nodiscard]] const std::int64_t* DeviceIds() const;
  [[nodiscard]] const float* DevicePoints() const;
  [[nodiscard]] const int* DeviceAges() const;
  [[nodiscard]] const int* DeviceSize() const;
  [[nodiscard]] const int* DeviceLost() const;  // 0 or 1
};

// Tracks start at corners, in the emptiest parts of the frame. Each is aligned to the patch that it began
// with, so it does not drift, and survives changes of exposure, rotation and zoom. A track that is hidden is
// missing from the results, and comes back under its id if it shows again after at most 5 frames. One that
// leaves the frame ends. Where all are in use, the youngest give way to those that come back, and the
// youngest crowded ones to a part of the frame that has none. A frame needs about 50 pixels a side.
//
// It owns its scratch memory and stream, which do not grow with the frames. One thread uses it at a time, and
// trackers share nothing. The same frames, build and GPU model give the same bytes. After an Error it still
// works.
class CUDASIFT_API Tracker {
 public:
  explicit Tracker(const TrackerOptions& options = {}, Device device = Device::Auto());
  Tracker(Tracker&&) noexcept;
  Tracker& operator=(Tracker&&) noexcept;
  ~Tracker();

  // The next frame, of any type. Its mask and its holes hide tracks, and none starts there. Returns when the
  // tracks are computed.
  Tracks Track(const ImageView& frame);

  // As Track, but a GPU only queues the work. Keep the pixels unchanged until the tracks are computed.
  Tracks TrackAsync(const ImageView& frame);

  // The latest frame's tracks as features, row for row, to recognise them after the view was lost. All have
  // one scale, so they match those of another Describe at any rotation, and at about the same distance.
  Features Describe();

  // As Extractor::SetStream. A graph can capture Track, but not Describe. Each replay is then this tracker's
  // next frame, so it must not run beside another, or beside one of its calls.
  void SetStream(Stream stream);
  [[nodiscard]] Stream GetStream() const;

  [[nodiscard]] Device GetDevice() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cudasift
