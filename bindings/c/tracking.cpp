// Trackers and their tracks.
#include "boundary.hpp"

using namespace cudasift;
using namespace cudasift::c;

struct cudasift_tracker {
  Tracker value;
};
struct cudasift_tracks {
  Tracks value;
};

namespace {

constexpr cudasift_tracker_options kDefaults = {0, TrackerOptions().max_tracks, 0};

}  // namespace

cudasift_status cudasift_tracker_options_init(cudasift_tracker_options* options) {
  return Guarded([&] { Write(options, "options", kDefaults); });
}

cudasift_status cudasift_tracker_create(const cudasift_tracker_options* options, int32_t device,
                                        cudasift_tracker** tracker) {
  return Create(tracker, [&] {
    return Tracker({ReadOptions(options, "options", kDefaults).max_tracks}, ToDevice(device));
  });
}

void cudasift_tracker_destroy(cudasift_tracker* tracker) { delete tracker; }

cudasift_status cudasift_tracker_query(const cudasift_tracker* tracker, cudasift_worker_info* info) {
  return Guarded([&] {
    const Tracker& value = Require(tracker, "tracker").value;
    Write(info, "info", {0, value.GetStream(), 0, FromDevice(value.GetDevice()), 0});
  });
}

cudasift_status cudasift_tracker_set_stream(cudasift_tracker* tracker, cudasift_stream stream) {
  return Guarded([&] { Require(tracker, "tracker").value.SetStream(stream); });
}

cudasift_status cudasift_tracker_track(cudasift_tracker* tracker, const cudasift_image* frame,
                                       cudasift_tracks** tracks) {
  return Create(tracks,
                [&] { return Require(tracker, "tracker").value.Track(ToView(Read(frame, "frame"))); });
}

cudasift_status cudasift_tracker_track_async(cudasift_tracker* tracker, const cudasift_image* frame,
                                             cudasift_tracks** tracks) {
  return Create(tracks,
                [&] { return Require(tracker, "tracker").value.TrackAsync(ToView(Read(frame, "frame"))); });
}

cudasift_status cudasift_tracker_describe(cudasift_tracker* tracker, cudasift_features** features) {
  return Create(features, [&] { return Require(tracker, "tracker").value.Describe(); });
}

cudasift_status cudasift_tracks_on_host(const cudasift_tracks* tracks, cudasift_track_arrays* arrays) {
  return Guarded([&] {
    const Tracks& value = Require(tracks, "tracks").value;
    Write(arrays, "arrays",
          {0, value.Ids(), value.Points(), value.Ages(), nullptr, nullptr, value.Size(), value.Lost() ? 1 : 0,
           FromDevice(value.GetDevice()), 0});
  });
}

cudasift_status cudasift_tracks_on_gpu(const cudasift_tracks* tracks, cudasift_stream stream,
                                       cudasift_track_arrays* arrays) {
  return Guarded([&] {
    const Tracks& value = Require(tracks, "tracks").value;
    value.OrderBefore(stream);
    Write(arrays, "arrays",
          {0, value.DeviceIds(), value.DevicePoints(), value.DeviceAges(), value.DeviceSize(),
           value.DeviceLost(), 0, 0, FromDevice(value.GetDevice()), 0});
  });
}

void cudasift_tracks_destroy(cudasift_tracks* tracks) { delete tracks; }
