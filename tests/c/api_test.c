/* Every function of the C API, on two views of one picture that lie 16 and 8 pixels apart. */
#include <math.h>

#include "harness.h"

#define SIDE 256

static uint8_t pixels[SIDE * SIDE];
static const cudasift_image views[2] = {
    {.size = sizeof(cudasift_image),
     .data = pixels + 8 * SIDE + 16,
     .width = 200,
     .height = 200,
     .stride = SIDE},
    {.size = sizeof(cudasift_image), .data = pixels, .width = 200, .height = 200, .stride = SIDE}};

static int SameDescriptors(const cudasift_features* a, const cudasift_features* b) {
  SIZED(cudasift_feature_arrays, first);
  SIZED(cudasift_feature_arrays, second);
  OK(cudasift_features_on_host(a, &first));
  OK(cudasift_features_on_host(b, &second));
  return first.count == second.count &&
         memcmp(first.descriptors, second.descriptors, (size_t)first.count * 128) == 0;
}

static void TestFeatures(int device, cudasift_extractor* extractor, const cudasift_features* features) {
  SIZED(cudasift_feature_arrays, host);
  SIZED(cudasift_feature_arrays, resident);
  SIZED(cudasift_options, options);
  SIZED(cudasift_worker_info, info);
  SIZED(cudasift_split_options, split);
  cudasift_features* others[4];
  cudasift_stage_time stages[2];
  int32_t count = 0;
  OK(cudasift_features_wait(features, &count));
  OK(cudasift_features_on_host(features, &host));
  OK(cudasift_features_on_gpu(features, NULL, &resident));
  CHECK(count == 300 && host.count == 300 && host.device == device && host.float_descriptors == NULL);
  CHECK(host.keypoints[0].rank > host.keypoints[299].rank && host.keypoints[0].shape[3] == 1);
  CHECK((resident.descriptors != NULL) == (device >= 0));

  OK(cudasift_extractor_query(extractor, &info, &options));
  CHECK(options.max_features == 300 && info.device == device &&
        info.scratch_bytes > 200 * 200 * sizeof(float));
  OK(cudasift_profile(extractor, views, stages, 2, &count));
  CHECK(count == 2 && strlen(stages[1].name) > 0);

  OK(cudasift_split_options_init(&split));
  split.strips = 3;
  split.max_scale = 100;
  OK(cudasift_describe(extractor, views, host.keypoints, 300, CUDASIFT_FRAMES_ESTIMATE, &others[0]));
  OK(cudasift_features_create(device, 300, NULL, host.descriptors, NULL, CUDASIFT_MEMORY_MANAGED,
                              &others[1]));
  OK(cudasift_features_to(features, CUDASIFT_DEVICE_CPU_THREADS(1), &others[2]));
  OK(cudasift_extract_split(views, &device, 1, &options, &split, &others[3]));
  for (int i = 0; i < 4; ++i) {
    CHECK(SameDescriptors(features, others[i]));
    cudasift_features_destroy(others[i]);
  }
}

static void CheckShift(cudasift_geometry* geometry, double* matrix) {
  SIZED(cudasift_geometry_arrays, found);
  int32_t inliers = 0;
  OK(cudasift_geometry_on_gpu(geometry, NULL, &found));
  CHECK((found.inliers != NULL) == (found.device >= 0));
  OK(cudasift_geometry_wait(geometry, &inliers));
  OK(cudasift_geometry_on_host(geometry, &found));
  CHECK(inliers == found.inlier_count && inliers > 0.9 * found.count);
  CHECK(fabs(found.matrix[2] - 16) < 0.1 && fabs(found.matrix[5] - 8) < 0.1);
  memcpy(matrix, found.matrix, sizeof found.matrix);
  cudasift_geometry_destroy(geometry);
}

static void TestMatching(int device, cudasift_features** features) {
  const float from[] = {0, 0, 90, 0, 0, 70, 80, 90, 30, 40, 60, 15};
  const float to[] = {16, 8, 106, 8, 16, 78, 96, 98, 46, 48, 76, 23};
  SIZED(cudasift_match_options, options);
  SIZED(cudasift_ransac_options, ransac);
  SIZED(cudasift_match_arrays, arrays);
  SIZED(cudasift_guide, guide);
  SIZED(cudasift_worker_info, info);
  cudasift_matcher* matcher = NULL;
  cudasift_matches* matches[3];
  cudasift_geometry* geometry = NULL;
  int32_t counts[3];
  OK(cudasift_matcher_create(device, &matcher));
  OK(cudasift_matcher_set_stream(matcher, NULL));
  OK(cudasift_matcher_query(matcher, &info));
  CHECK(info.device == device && info.stream == NULL);
  OK(cudasift_match_options_init(&options));
  OK(cudasift_ransac_options_init(&ransac));
  ransac.min_inliers = 6;

  OK(cudasift_match(matcher, features[0], features[1], NULL, &matches[0]));
  OK(cudasift_match_batch(matcher, features, features + 1, 1, &options, &matches[1]));
  OK(cudasift_verify(matcher, matches[0], CUDASIFT_MODEL_HOMOGRAPHY, NULL, &geometry));
  CheckShift(geometry, guide.matrix);
  OK(cudasift_verify_points(matcher, from, to, 6, CUDASIFT_MODEL_HOMOGRAPHY, &ransac, &geometry));
  CheckShift(geometry, guide.matrix);
  OK(cudasift_match_guided(matcher, features[0], features[1], &guide, NULL, &matches[2]));
  cudasift_matcher_destroy(matcher);

  OK(cudasift_matches_on_gpu(matches[0], NULL, &arrays));
  CHECK((arrays.pairs != NULL) == (device >= 0));
  OK(cudasift_matches_on_host(matches[0], &arrays));
  CHECK(arrays.count > 150 && arrays.pairs[0].a < arrays.pairs[1].a && arrays.distances[0] < 0.7F);
  for (int i = 0; i < 3; ++i) {
    OK(cudasift_matches_wait(matches[i], &counts[i]));
    cudasift_matches_destroy(matches[i]);
  }
  CHECK(counts[0] == counts[1] && counts[2] >= counts[0] - 5);
}

static int32_t CountOf(cudasift_matches* matches) {
  int32_t count = 0;
  OK(cudasift_matches_wait(matches, &count));
  cudasift_matches_destroy(matches);
  return count;
}

static void TestSearches(int device, cudasift_features** features) {
  SIZED(cudasift_match_options, options);
  SIZED(cudasift_search_window, window);
  SIZED(cudasift_match_arrays, arrays);
  cudasift_matcher* matcher = NULL;
  cudasift_matches* matches = NULL;
  OK(cudasift_matcher_create(device, &matcher));
  OK(cudasift_match_knn(matcher, features[0], features[1], 3, &matches));
  CHECK(CountOf(matches) == 3 * 300);

  window.radius = 7;
  window.min_disparity = window.max_disparity = -16;
  OK(cudasift_match_options_init(&options));
  options.max_distance = 0.1F;
  OK(cudasift_match_near(matcher, features[0], features[1], &window, &options, &matches));
  CHECK(CountOf(matches) == 0);
  window.radius = 9;
  options.metric = CUDASIFT_METRIC_ANGLE;
  options.two_way_ratio = 1;
  OK(cudasift_match_near(matcher, features[0], features[1], &window, &options, &matches));
  OK(cudasift_matches_on_host(matches, &arrays));
  CHECK(arrays.count > 100 && arrays.distances[0] <= 0.1F);
  cudasift_matches_destroy(matches);
  options.metric = 2;
  CHECK(cudasift_match(matcher, features[0], features[1], &options, &matches) == CUDASIFT_INVALID_ARGUMENT);
  cudasift_matcher_destroy(matcher);
}

static void TestIndex(int device, cudasift_features** features) {
  cudasift_index* index = NULL;
  cudasift_features* signature = NULL;
  cudasift_similar similar[4];
  int32_t number = 0;
  OK(cudasift_index_create(device, &index));
  OK(cudasift_signature(features[1], &signature));
  OK(cudasift_index_add(index, features[0], NULL));
  OK(cudasift_index_add(index, signature, &number));
  OK(cudasift_index_most_similar(index, 2, 0, similar));
  CHECK(number == 1 && similar[0].index == 1 && similar[1].index == -1 && similar[2].index == 0);
  OK(cudasift_index_query(index, features + 1, 1, 2, similar));
  CHECK(similar[0].index == 1 && similar[1].score == similar[2].score);
  CHECK(cudasift_index_most_similar(index, 2, 0, NULL) == CUDASIFT_INVALID_ARGUMENT);
  cudasift_features_destroy(signature);
  cudasift_index_destroy(index);
}

static void TestErrors(cudasift_extractor* extractor) {
  cudasift_image image = views[0];
  cudasift_features* features = NULL;
  cudasift_matcher* matcher = NULL;
  cudasift_options unsized = {0};
  image.channels = 9;
  CHECK(cudasift_extract(extractor, &image, 1, &features) == CUDASIFT_INVALID_ARGUMENT);
  CHECK(features == NULL && strstr(cudasift_last_error(), "channels") != NULL);
  CHECK(cudasift_extract(NULL, views, 1, &features) == CUDASIFT_INVALID_ARGUMENT);
  CHECK(cudasift_extract(extractor, views, 70000, &features) == CUDASIFT_LIMIT_EXCEEDED);
  CHECK(cudasift_options_init(&unsized, "fast") == CUDASIFT_INVALID_ARGUMENT);
  CHECK(strstr(cudasift_last_error(), "size") != NULL);
  CHECK(cudasift_matcher_create(cudasift_gpu_count(), &matcher) == CUDASIFT_NO_DEVICE);
}

static void TestSizes(cudasift_extractor* extractor) {
  cudasift_image images[2] = {views[0], views[1]};
  cudasift_features* features[2];
  cudasift_match_options options = {.size = sizeof options + sizeof(size_t)};
  CHECK(cudasift_match_options_init(&options) == CUDASIFT_INVALID_ARGUMENT && options.ratio == 0);
  images[1].size = 0;
  CHECK(cudasift_extract(extractor, images, 2, features) == CUDASIFT_INVALID_ARGUMENT);
  CHECK(strstr(cudasift_last_error(), "images[1]") != NULL);
}

static void TestRange(cudasift_extractor* extractor) {
  static uint16_t thermal[SIDE * SIDE];
  cudasift_image image = {
      .size = sizeof image, .data = thermal, .width = SIDE, .height = SIDE, .type = CUDASIFT_TYPE_UINT16};
  cudasift_features* features = NULL;
  for (int i = 0; i < SIDE * SIDE; ++i) thermal[i] = (uint16_t)(29000 + i % 100);
  thermal[0] = 65535;
  OK(cudasift_auto_range(&image, CUDASIFT_DEVICE_CPU, NULL, &image.black, &image.white));
  CHECK(image.black == 29000 && image.white == 29099);
  image.black = 30000;
  CHECK(cudasift_extract(extractor, &image, 1, &features) == CUDASIFT_INVALID_ARGUMENT);
}

int main(void) {
  const int device = TestDevice();
  SIZED(cudasift_options, options);
  SIZED(cudasift_device_info, info);
  cudasift_extractor* extractor = NULL;
  cudasift_features* features[3];
  CHECK(strtol(cudasift_version(), NULL, 10) == CUDASIFT_VERSION_MAJOR);
  OK(cudasift_query_device(CUDASIFT_DEVICE_AUTO, &info));
  CHECK((info.device < 0) == (strlen(info.why_no_gpu) > 0) && strlen(info.name) > 0);

  PaintSquares(pixels, SIDE);
  OK(cudasift_options_init(&options, "fast"));
  options.max_features = 300;
  OK(cudasift_extractor_create(&options, device, &extractor));
  TestErrors(extractor);
  TestRange(extractor);
  TestSizes(extractor);
  OK(cudasift_extract(extractor, views, 1, &features[2]));
  OK(cudasift_extractor_set_stream(extractor, NULL));
  OK(cudasift_extract_async(extractor, views, 2, features));
  TestMatching(device, features);
  TestSearches(device, features);
  TestIndex(device, features);
  TestFeatures(device, extractor, features[0]);
  cudasift_extractor_destroy(extractor);
  CHECK(SameDescriptors(features[0], features[2]));
  for (int i = 0; i < 3; ++i) cudasift_features_destroy(features[i]);
  return 0;
}
