/* Compiled with a release's headers. Every struct starts as garbage, padding included, and has guard bytes
 * behind it: the library must neither read nor write what that release did not have. */
#include "harness.h"

#define SIDE 128
#define GARBAGE 0xA5
#define GUARDED(type, name)               \
  struct {                                \
    type value;                           \
    unsigned char guard[256];             \
  }(name);                                \
  memset(&(name), GARBAGE, sizeof(name)); \
  (name).value.size = sizeof(type)
#define INTACT(name) \
  CHECK((name).value.size == sizeof((name).value) && IsGarbage((name).guard, sizeof((name).guard)))

static int IsGarbage(const unsigned char* bytes, size_t count) {
  while (count > 0 && bytes[count - 1] == GARBAGE) --count;
  return count == 0;
}

static void Extract(int device, cudasift_features** features) {
  static uint8_t pixels[SIDE * SIDE];
  const cudasift_image images[2] = {
      {.size = sizeof *images, .data = pixels + 8, .width = SIDE - 8, .height = SIDE, .stride = SIDE},
      {.size = sizeof *images, .data = pixels, .width = SIDE, .height = SIDE}};
  cudasift_extractor* extractor = NULL;
  GUARDED(cudasift_options, options);
  GUARDED(cudasift_worker_info, info);
  GUARDED(cudasift_split_options, split);
  GUARDED(cudasift_image, image);
  GUARDED(cudasift_feature_arrays, arrays);
  PaintSquares(pixels, SIDE);
  image.value = images[1];
  OK(cudasift_options_init(&options.value, "fast"));
  OK(cudasift_split_options_init(&split.value));
  options.value.max_features = 100;
  OK(cudasift_extractor_create(&options.value, device, &extractor));
  OK(cudasift_extractor_query(extractor, &info.value, &options.value));
  OK(cudasift_extract(extractor, images, 2, features));
  OK(cudasift_extract_split(&image.value, &device, 1, &options.value, &split.value, &features[2]));
  for (int i = 0; i < 3; ++i) {
    OK(cudasift_features_on_gpu(features[i], NULL, &arrays.value));
    OK(cudasift_features_on_host(features[i], &arrays.value));
    CHECK(arrays.value.count == 100);
  }
  cudasift_extractor_destroy(extractor);
  INTACT(options);
  INTACT(info);
  INTACT(split);
  INTACT(arrays);
}

static void Match(int device, cudasift_features* const* features) {
  cudasift_matcher* matcher = NULL;
  cudasift_matches* matches[2];
  cudasift_geometry* geometry = NULL;
  GUARDED(cudasift_worker_info, info);
  GUARDED(cudasift_match_options, options);
  GUARDED(cudasift_ransac_options, ransac);
  GUARDED(cudasift_guide, guide);
  GUARDED(cudasift_match_arrays, arrays);
  GUARDED(cudasift_geometry_arrays, found);
  OK(cudasift_matcher_create(device, &matcher));
  OK(cudasift_matcher_query(matcher, &info.value));
  OK(cudasift_match_options_init(&options.value));
  OK(cudasift_ransac_options_init(&ransac.value));
  OK(cudasift_match(matcher, features[0], features[1], &options.value, &matches[0]));
  OK(cudasift_verify(matcher, matches[0], CUDASIFT_MODEL_HOMOGRAPHY, &ransac.value, &geometry));
  OK(cudasift_geometry_on_gpu(geometry, NULL, &found.value));
  OK(cudasift_geometry_on_host(geometry, &found.value));
  CHECK(found.value.inlier_count > 50 && found.value.matrix[2] > 7.9 && found.value.matrix[2] < 8.1);

  memcpy(guide.value.matrix, found.value.matrix, sizeof guide.value.matrix);
  guide.value.model = CUDASIFT_MODEL_HOMOGRAPHY;
  guide.value.threshold = 0;
  OK(cudasift_match_guided(matcher, features[0], features[1], &guide.value, &options.value, &matches[1]));
  for (int i = 0; i < 2; ++i) {
    OK(cudasift_matches_on_gpu(matches[i], NULL, &arrays.value));
    OK(cudasift_matches_on_host(matches[i], &arrays.value));
    CHECK(arrays.value.count > 50);
    cudasift_matches_destroy(matches[i]);
  }
  cudasift_geometry_destroy(geometry);
  cudasift_matcher_destroy(matcher);
  INTACT(info);
  INTACT(options);
  INTACT(ransac);
  INTACT(arrays);
  INTACT(found);
}

int main(void) {
  const int device = TestDevice();
  cudasift_features* features[3];
  GUARDED(cudasift_device_info, info);
  OK(cudasift_query_device(device, &info.value));
  INTACT(info);
  Extract(device, features);
  Match(device, features);
  for (int i = 0; i < 3; ++i) cudasift_features_destroy(features[i]);
  return 0;
}
