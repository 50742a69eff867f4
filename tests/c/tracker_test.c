/* The tracker, from C. Each frame is the one before it, shifted. */
#include <math.h>

#include "harness.h"

enum { kSide = 160, kShift = 5, kCrop = kSide - kShift, kTracks = 100 };

static uint8_t pixels[kSide * kSide];

static int CountShifted(const cudasift_track_arrays* before, const cudasift_track_arrays* after) {
  int count = 0;
  for (int i = 0; i < after->count && after->ages[i] == 1; ++i) {
    const float* was = before->xy + 2 * after->ids[i]; /* the first frame's ids are its rows */
    count += hypotf(was[0] - kShift - after->xy[2 * i], was[1] - after->xy[2 * i + 1]) < 0.1F;
  }
  return count;
}

int main(void) {
  cudasift_image frame = {
      .size = sizeof frame, .data = pixels, .width = kCrop, .height = kSide, .stride = kSide};
  SIZED(cudasift_tracker_options, options);
  SIZED(cudasift_worker_info, info);
  SIZED(cudasift_track_arrays, before);
  SIZED(cudasift_track_arrays, after);
  cudasift_tracker* tracker = NULL;
  cudasift_tracks* tracks[3] = {NULL};
  cudasift_features* features = NULL;
  int32_t described = 0;
  PaintSquares(pixels, kSide);

  OK(cudasift_tracker_options_init(&options));
  CHECK(options.max_tracks == 2000);
  options.max_tracks = 0;
  CHECK(cudasift_tracker_create(&options, TestDevice(), &tracker) == CUDASIFT_INVALID_ARGUMENT && !tracker);
  options.max_tracks = kTracks;
  OK(cudasift_tracker_create(&options, TestDevice(), &tracker));
  OK(cudasift_tracker_set_stream(tracker, NULL));
  OK(cudasift_tracker_query(tracker, &info));
  CHECK(info.stream == NULL && (info.device < 0) == (TestDevice() < 0));

  OK(cudasift_tracker_track(tracker, &frame, &tracks[0]));
  CHECK(cudasift_tracker_track(tracker, NULL, &tracks[1]) == CUDASIFT_INVALID_ARGUMENT);
  frame.data = pixels + kShift;
  OK(cudasift_tracker_track_async(tracker, &frame, &tracks[1]));
  OK(cudasift_tracks_on_host(tracks[0], &before));
  OK(cudasift_tracks_on_host(tracks[1], &after));
  CHECK(before.count == kTracks && !after.lost && CountShifted(&before, &after) > 85);
  OK(cudasift_tracker_describe(tracker, &features));
  OK(cudasift_features_wait(features, &described));
  CHECK(described == after.count);

  frame.height = kSide / 2;
  OK(cudasift_tracker_track(tracker, &frame, &tracks[2]));
  cudasift_tracker_destroy(tracker);
  OK(cudasift_tracks_on_host(tracks[2], &after));
  CHECK(after.lost && after.ids[0] >= kTracks);
  OK(cudasift_tracks_on_gpu(tracks[2], NULL, &after));
  CHECK((after.xy == NULL) == (TestDevice() < 0) && (after.device_lost == NULL) == (TestDevice() < 0));
  cudasift_features_destroy(features);
  for (int i = 0; i < 3; ++i) cudasift_tracks_destroy(tracks[i]);
  return 0;
}
