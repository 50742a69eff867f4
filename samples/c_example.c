/* The C API from start to end: finds how far one view of a pattern is shifted against another. */
#include <cudasift/c_api.h>
#include <stdio.h>
#include <stdlib.h>

#define SIDE 512

static void Check(cudasift_status status) {
  if (status == CUDASIFT_OK) return;
  fprintf(stderr, "cudasift: %s\n", cudasift_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  static uint8_t pixels[SIDE][SIDE];
  for (uint32_t i = 0; i < SIDE * SIDE; ++i) {
    const uint32_t square = (i / SIDE / 5 * SIDE + i % SIDE / 5) * 2654435761U;
    pixels[i / SIDE][i % SIDE] = (uint8_t)((square ^ square >> 15U) * 2246822519U >> 24U);
  }
  const cudasift_image views[2] = {
      {.size = sizeof(cudasift_image), .data = &pixels[20][30], .width = 400, .height = 400, .stride = SIDE},
      {.size = sizeof(cudasift_image), .data = &pixels[0][0], .width = 400, .height = 400, .stride = SIDE}};

  cudasift_options options = {.size = sizeof options};
  Check(cudasift_options_init(&options, "fast"));
  options.max_features = 1000;

  cudasift_extractor* extractor = NULL;
  cudasift_matcher* matcher = NULL;
  cudasift_features* features[2];
  cudasift_matches* matches = NULL;
  cudasift_geometry* geometry = NULL;
  cudasift_geometry_arrays found = {.size = sizeof found};
  Check(cudasift_extractor_create(&options, CUDASIFT_DEVICE_AUTO, &extractor));
  Check(cudasift_matcher_create(CUDASIFT_DEVICE_AUTO, &matcher));
  Check(cudasift_extract(extractor, views, 2, features));
  Check(cudasift_match(matcher, features[0], features[1], NULL, &matches));
  Check(cudasift_verify(matcher, matches, CUDASIFT_MODEL_HOMOGRAPHY, NULL, &geometry));
  Check(cudasift_geometry_on_host(geometry, &found));
  printf("%d inliers, shifted by %.0f, %.0f\n", found.inlier_count, found.matrix[2], found.matrix[5]);

  cudasift_geometry_destroy(geometry);
  cudasift_matches_destroy(matches);
  cudasift_features_destroy(features[0]);
  cudasift_features_destroy(features[1]);
  cudasift_matcher_destroy(matcher);
  cudasift_extractor_destroy(extractor);
  return 0;
}
