/* Calls the C API with a few of each call's arguments made wild. A call must give a handle or a message. An
 * argument on the command line sets the number of rounds. */
#include <math.h>

#include "harness.h"

#define SIDE 64
#define MAYBE(pointer) (Random() % 40 == 0 ? NULL : (pointer))

static int successes;
static int failures;

static int32_t Whole(int32_t usual) {
  static const int32_t wild[] = {0, 1, -1, 2, 3, 4, 5, 17, 65001, -2147483647 - 1, 2147483647};
  return Random() % 25 != 0 ? usual : wild[Random() % (sizeof wild / sizeof *wild)];
}

static float Real(float usual) {
  static const float wild[] = {0, -1, 1e-40F, 1e-7F, 0.5F, 1, 2, 1e7F, 3e38F, INFINITY, -INFINITY, NAN};
  return Random() % 15 != 0 ? usual : wild[Random() % (sizeof wild / sizeof *wild)];
}

static size_t Size(size_t usual) { return Random() % 60 != 0 ? usual : Random() % 300; }

static void Judge(cudasift_status status, const void* handle) {
  CHECK(status == CUDASIFT_OK || status == CUDASIFT_INVALID_ARGUMENT || status == CUDASIFT_LIMIT_EXCEEDED);
  CHECK((status == CUDASIFT_OK) == (handle != NULL));
  CHECK(status == CUDASIFT_OK || strlen(cudasift_last_error()) > 5);
  ++*(status == CUDASIFT_OK ? &successes : &failures);
}

static cudasift_options WildOptions(void) {
  static const char* const presets[] = {"fast", "quality", "standard", "classic"};
  SIZED(cudasift_options, o);
  OK(cudasift_options_init(&o, presets[Random() % 4]));
  int32_t* wholes[] = {&o.max_features,     &o.method,      &o.upscale, &o.max_octaves,
                       &o.spread,           &o.distinctive, &o.upright, &o.affine_shape,
                       &o.max_orientations, &o.pool_sizes,  &o.norm,    &o.descriptors};
  float* reals[] = {&o.base_sigma,   &o.input_blur,         &o.threshold,   &o.edge_ratio,
                    &o.min_scale,    &o.max_scale,          &o.scale_power, &o.roundness_gain,
                    &o.border_reach, &o.orientation_window, &o.cell_width,  &o.source_blur};
  for (size_t i = 0; i < sizeof wholes / sizeof *wholes; ++i) *wholes[i] = Whole(*wholes[i]);
  for (size_t i = 0; i < sizeof reals / sizeof *reals; ++i) *reals[i] = Real(*reals[i]);
  o.size = Size(o.size);
  return o;
}

static void FuzzMatching(cudasift_matcher* matcher, cudasift_features* a, cudasift_features* b) {
  const cudasift_match_options options = {
      .size = Size(sizeof options), .ratio = Real(0.8F), .max_distance = Real(0), .mutual = Whole(1)};
  const cudasift_ransac_options ransac = {.size = Size(sizeof ransac),
                                          .threshold = Real(0),
                                          .hypotheses = Whole(64),
                                          .min_inliers = Whole(4),
                                          .seed = Random()};
  const cudasift_guide guide = {.size = Size(sizeof guide),
                                .matrix = {Real(1), 0, Real(0), 0, 1, 0, Real(0), 0, Real(1)},
                                .model = Whole(0),
                                .threshold = Real(0)};
  SIZED(cudasift_geometry_arrays, found);
  cudasift_matches* matches = NULL;
  cudasift_geometry* geometries[2];
  float xy[80];
  for (int i = 0; i < 80; ++i) xy[i] = i < 40 ? Real((float)(Random() % 500)) : Real(xy[i - 40]);
  cudasift_status status = Random() % 2 == 0
                               ? cudasift_match(MAYBE(matcher), a, b, &options, &matches)
                               : cudasift_match_guided(matcher, a, b, MAYBE(&guide), &options, &matches);
  Judge(status, matches);
  status = cudasift_verify(matcher, matches, Whole(0), MAYBE(&ransac), &geometries[0]);
  Judge(status, geometries[0]);
  status = cudasift_verify_points(matcher, MAYBE(xy), xy + 40, Whole(20) % 21, Whole((int)(Random() % 2)),
                                  &ransac, &geometries[1]);
  Judge(status, geometries[1]);
  for (int i = 0; i < 2; ++i) {
    if (cudasift_geometry_on_host(geometries[i], &found) != CUDASIFT_OK) continue;
    for (int k = 0; k < 9; ++k) CHECK(isfinite(found.matrix[k]));
    cudasift_geometry_destroy(geometries[i]);
  }
  cudasift_matches_destroy(matches);
}

int main(int argc, char** argv) {
  static float memory[SIDE * SIDE * 4];
  const int device = TestDevice();
  const long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
  cudasift_matcher* matcher = NULL;
  OK(cudasift_matcher_create(device, &matcher));
  PaintSquares((uint8_t*)memory, 4 * SIDE);
  for (long round = 0; round < rounds; ++round) {
    const cudasift_options options = WildOptions();
    const int resized = Random() % 4 == 0 ? 33 : 0;
    const cudasift_image image = {.size = Size(sizeof image),
                                  .data = MAYBE(memory),
                                  .width = Whole(SIDE) % (SIDE + 1),
                                  .height = Whole(SIDE) % (SIDE + 1),
                                  .stride = Size(4 * SIDE),
                                  .type = Whole(0),
                                  .channels = Whole(0),
                                  .white = Real(0),
                                  .read_in_place = Whole(0),
                                  .mask_stride = Size(0),
                                  .resized_width = Whole(resized) % 200,
                                  .resized_height = Whole(resized) % 200};
    const cudasift_keypoint point = {Real(20), Real(20), Real(2), Real(0), Real(0), {Real(1), Real(0), 0, 1},
                                     0};
    cudasift_extractor* extractor = NULL;
    cudasift_features* features[2];
    cudasift_status status = cudasift_extractor_create(MAYBE(&options), device, &extractor);
    Judge(status, extractor);
    status = cudasift_extract(extractor, MAYBE(&image), 1, &features[0]);
    Judge(status, features[0]);
    status = cudasift_describe(extractor, &image, MAYBE(&point), Whole(1) % 2, Whole(0), &features[1]);
    Judge(status, features[1]);
    FuzzMatching(matcher, features[0], features[Random() % 4 == 0]);
    cudasift_features_destroy(features[0]);
    cudasift_features_destroy(features[1]);
    cudasift_extractor_destroy(extractor);
  }
  cudasift_matcher_destroy(matcher);
  CHECK(successes > rounds && failures > rounds);
  return 0;
}
