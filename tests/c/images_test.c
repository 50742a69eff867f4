/* The image matcher, from C. The second image is the first one shifted. */
#include <math.h>

#include "harness.h"

enum { kSide = 128, kShift = 9, kCrop = kSide - kShift };

static uint8_t pixels[kSide * kSide];

static int CountShifted(const cudasift_point_matches* points, cudasift_point_arrays* arrays) {
  int count = 0;
  OK(cudasift_point_matches_on_host(points, arrays));
  for (int i = 0; i < 2 * arrays->count; i += 2) {
    count +=
        hypotf(arrays->a_xy[i] - kShift - arrays->b_xy[i], arrays->a_xy[i + 1] - arrays->b_xy[i + 1]) < 0.2F;
  }
  return count;
}

static void TestWholeCall(cudasift_image_matcher* matcher, const cudasift_image* a, const cudasift_image* b) {
  SIZED(cudasift_image_match_options, options);
  SIZED(cudasift_point_arrays, arrays);
  cudasift_point_matches* points = NULL;
  OK(cudasift_image_match_options_init(&options));
  CHECK(options.effort == CUDASIFT_EFFORT_THOROUGH && options.max_features == 8192);
  options.max_features = 200;
  OK(cudasift_match_images(matcher, a, b, &options, &points));
  CHECK(CountShifted(points, &arrays) > 100 && arrays.matrix[8] == 0);
  OK(cudasift_point_matches_on_gpu(points, &arrays));
  CHECK(arrays.count > 100 && (arrays.a_xy == NULL) == (TestDevice() < 0));
  cudasift_point_matches_destroy(points);

  OK(cudasift_match_images_verified(matcher, a, b, CUDASIFT_MODEL_HOMOGRAPHY, &options, NULL, &points));
  CHECK(CountShifted(points, &arrays) > 100 && fabs(arrays.matrix[2] + kShift) < 0.1);
  cudasift_point_matches_destroy(points);

  SIZED(cudasift_options, extraction);
  OK(cudasift_options_init(&extraction, "fast"));
  extraction.threshold = 1000;
  options.extraction = &extraction;
  CHECK(arrays.features_a == 200 && arrays.why_empty[0] == 0);
  OK(cudasift_match_images(matcher, a, b, &options, &points));
  CHECK(CountShifted(points, &arrays) == 0 && arrays.features_b == 0);
  CHECK(strcmp(arrays.why_empty, "too few features in both images") == 0);
  cudasift_point_matches_destroy(points);

  options.effort = 3;
  CHECK(cudasift_match_images(matcher, a, b, &options, &points) == CUDASIFT_INVALID_ARGUMENT &&
        points == NULL);
  CHECK(cudasift_match_images(matcher, a, NULL, NULL, &points) == CUDASIFT_INVALID_ARGUMENT);
}

/* No feature matches its negative, so these matches come from the structure search. */
static void TestNegative(cudasift_image_matcher* matcher, const cudasift_image* a, cudasift_image b) {
  static uint8_t negative[kSide * kSide];
  SIZED(cudasift_point_arrays, arrays);
  cudasift_point_matches* points = NULL;
  for (int i = 0; i < kSide * kSide; ++i) negative[i] = 255 - pixels[i];
  b.data = negative + kShift;
  OK(cudasift_match_images(matcher, a, &b, NULL, &points));
  CHECK(CountShifted(points, &arrays) > 200);
  cudasift_point_matches_destroy(points);
}

static void TestSteps(cudasift_image_matcher* matcher, const cudasift_image* a, const cudasift_image* b) {
  const cudasift_keypoint in_a = {.x = 60, .y = 50, .scale = 2, .shape = {1, 0, 0, 1}};
  const cudasift_keypoint in_b = {.x = 60.7F - kShift, .y = 49.4F, .scale = 2, .shape = {1, 0, 0, 1}};
  SIZED(cudasift_point_arrays, arrays);
  cudasift_features* features = NULL;
  cudasift_matcher* plain = NULL;
  cudasift_matches* matches = NULL;
  cudasift_point_matches* points = NULL;
  int32_t count = 0;
  OK(cudasift_extract_tilted(matcher, a, 1, 100, &features));
  OK(cudasift_matcher_create(TestDevice(), &plain));
  OK(cudasift_match_by_consensus(plain, features, features, 2, &matches));
  OK(cudasift_matches_wait(matches, &count));
  CHECK(count > 100);
  OK(cudasift_align(matcher, a, b, &in_a, &in_b, 1, &points));
  CHECK(CountShifted(points, &arrays) == 1 && arrays.scores[0] > 0.99F);
  cudasift_point_matches_destroy(points);
  cudasift_matches_destroy(matches);
  cudasift_matcher_destroy(plain);
  cudasift_features_destroy(features);
}

int main(void) {
  const cudasift_image a = {
      .size = sizeof a, .data = pixels, .width = kCrop, .height = kSide, .stride = kSide};
  cudasift_image b = a;
  SIZED(cudasift_worker_info, info);
  cudasift_image_matcher* matcher = NULL;
  b.data = pixels + kShift;
  PaintSquares(pixels, kSide);
  OK(cudasift_image_matcher_create(TestDevice(), &matcher));
  OK(cudasift_image_matcher_set_stream(matcher, NULL));
  OK(cudasift_image_matcher_query(matcher, &info));
  CHECK(info.stream == NULL && (info.device < 0) == (TestDevice() < 0));
  TestWholeCall(matcher, &a, &b);
  TestNegative(matcher, &a, b);
  TestSteps(matcher, &a, &b);
  cudasift_image_matcher_destroy(matcher);
  return 0;
}
