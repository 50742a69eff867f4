/* The whole interface, in C99. The C++ headers beside this one say what each field means, and
 * docs/conventions.md gives the units.
 *
 * Errors. A function that can fail returns a status, and cudasift_last_error then gives the cause. A null
 * pointer, a wrong size or a value out of range is CUDASIFT_INVALID_ARGUMENT. No failure leaves a handle to
 * destroy, and every handle still works after one.
 *
 * Structs. Set `size` to sizeof the struct before any call sees it, the _init functions too, and in each
 * element of an array. Structs grow at their end, and the library takes the size of every earlier release:
 * fields past it keep their defaults, and are never written. The defaults are what the struct's _init
 * function gives, or 0 where it has none. A field named `padding` is never read. It fills the struct to a
 * multiple of 8 bytes, so that no later field lies in bytes that an earlier program left unset.
 *
 * Ownership. Each handle that a function gives out is the caller's to destroy, in any order. Arguments are
 * borrowed for the call, unless its comment says more.
 *
 * Threads. One thread uses an extractor or a matcher at a time. Features, matches and geometries never
 * change, and any number of threads may read one. Functions without a handle are safe in any thread.
 *
 * CUDA graphs. The stream of an extractor or a matcher may be captured, as extractor.hpp and matcher.hpp say
 * at SetStream. Each replay then writes those calls' results again. Call _on_host after each. _on_gpu takes
 * the captured stream during the capture, and any stream after the first replay; its pointers stay the same.
 */
#ifndef CUDASIFT_C_API_H
#define CUDASIFT_C_API_H

#include <stddef.h>
#include <stdint.h>

#include "cudasift_version.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum cudasift_status {
  CUDASIFT_OK = 0,
  CUDASIFT_INVALID_ARGUMENT = 1,
  CUDASIFT_LIMIT_EXCEEDED = 2, /* 500 million pixels, 65000 a side, 2^22 features, 65536 in a batch */
  CUDASIFT_NO_DEVICE = 3,
  CUDASIFT_OUT_OF_MEMORY = 4,
  CUDASIFT_CUDA_ERROR = 5,
  CUDASIFT_SYSTEM_ERROR = 6 /* such as a thread that could not start */
} cudasift_status;

/* The cause of this thread's last failure; never null. It is good until the thread's next one. */
CUDASIFT_API const char* cudasift_last_error(void);

/* The version of the library that is running, such as "1.1.0". The text is never freed. */
CUDASIFT_API const char* cudasift_version(void);

/* ---- Devices. A device is a GPU's index or one of these. */

#define CUDASIFT_DEVICE_AUTO (-1)                         /* the first usable GPU, else the CPU */
#define CUDASIFT_DEVICE_CPU (-2)                          /* with a thread for each core */
#define CUDASIFT_DEVICE_CPU_THREADS(count) (-2 - (count)) /* with 1 to 1024 threads */

typedef struct CUstream_st* cudasift_stream; /* a cudaStream_t */

typedef struct cudasift_device_info {
  size_t size;
  int32_t device; /* what CUDASIFT_DEVICE_AUTO became */
  int32_t compute_major;
  int32_t compute_minor;
  size_t memory_bytes;
  char name[256];
  char why_no_gpu[256]; /* why CUDASIFT_DEVICE_AUTO became the CPU; else empty */
} cudasift_device_info;

/* How many GPUs CUDA shows; 0 without a driver. */
CUDASIFT_API int32_t cudasift_gpu_count(void);

/* Fills `info`. A GPU that cannot be used is CUDASIFT_NO_DEVICE. */
CUDASIFT_API cudasift_status cudasift_query_device(int32_t device, cudasift_device_info* info);

/* ---- Extraction's options and input. */

enum { CUDASIFT_METHOD_LOWE = 0, CUDASIFT_METHOD_CLASSIC = 1 };
enum { CUDASIFT_NORM_ROOT_SIFT = 0, CUDASIFT_NORM_L2 = 1 };
enum {
  CUDASIFT_DESCRIPTORS_BYTES = 0,
  CUDASIFT_DESCRIPTORS_BYTES_AND_FLOATS = 1,
  CUDASIFT_DESCRIPTORS_NONE = 2
};
enum { CUDASIFT_MEMORY_SPLIT = 0, CUDASIFT_MEMORY_MANAGED = 1 };

/* A switch is on unless it is 0. */
typedef struct cudasift_options {
  size_t size;
  int32_t max_features;     /* 1 to 2^22 */
  int32_t method;           /* CUDASIFT_METHOD_ */
  int32_t upscale;          /* a switch */
  float base_sigma;         /* 1 to 1.6 */
  float input_blur;         /* 0 to 1; to 16 for the classic method */
  int32_t max_octaves;      /* 0 to 16 */
  float threshold;          /* 0 or more */
  float edge_ratio;         /* 1 or more */
  float min_scale;          /* 0 or more */
  float max_scale;          /* 0, or min_scale or more */
  float scale_power;        /* -2 to 2 */
  float roundness_gain;     /* 0 to 1000 */
  float border_reach;       /* 0 to 16 */
  int32_t spread;           /* a switch */
  int32_t distinctive;      /* a switch */
  int32_t upright;          /* a switch */
  int32_t affine_shape;     /* a switch */
  int32_t max_orientations; /* 1 to 4 */
  float orientation_window; /* 0.5 to 4 */
  float cell_width;         /* 1 to 8 */
  float source_blur;        /* 0.1 to 2 */
  int32_t pool_sizes;       /* a switch */
  int32_t norm;             /* CUDASIFT_NORM_ */
  int32_t descriptors;      /* CUDASIFT_DESCRIPTORS_ */
  int32_t memory;           /* CUDASIFT_MEMORY_ */
  int32_t padding;
} cudasift_options;

/* Fills in the preset "fast", "quality", "precise", "standard" or "classic". */
CUDASIFT_API cudasift_status cudasift_options_init(cudasift_options* options, const char* preset);

enum {
  CUDASIFT_TYPE_UINT8 = 0,
  CUDASIFT_TYPE_UINT16 = 1,
  CUDASIFT_TYPE_FLOAT32 = 2,
  CUDASIFT_TYPE_INT8 = 3,
  CUDASIFT_TYPE_INT16 = 4,
  CUDASIFT_TYPE_UINT32 = 5,
  CUDASIFT_TYPE_INT32 = 6,
  CUDASIFT_TYPE_UINT64 = 7,
  CUDASIFT_TYPE_INT64 = 8,
  CUDASIFT_TYPE_FLOAT16 = 9,
  CUDASIFT_TYPE_FLOAT64 = 10
};
enum {
  CUDASIFT_CHANNELS_GREY = 0,
  CUDASIFT_CHANNELS_RGB = 1,
  CUDASIFT_CHANNELS_BGR = 2,
  CUDASIFT_CHANNELS_RGBA = 3,
  CUDASIFT_CHANNELS_BGRA = 4
};

/* Borrows pixels, which for a GPU may lie in any memory. With the fields after `height` 0 it is packed 8-bit
 * grey. If `black` and `white` are both 0, any other type gets its range and its fill values from its pixels.
 * NaN and infinite pixels are holes, in which and beside which no keypoint lies. */
typedef struct cudasift_image {
  size_t size;
  const void* data;
  int32_t width;
  int32_t height;
  size_t stride;         /* bytes from row to row; 0 for packed rows */
  int32_t type;          /* CUDASIFT_TYPE_ */
  int32_t channels;      /* CUDASIFT_CHANNELS_ */
  float white;           /* the sample value of full white; 0 for the type's largest integer, or 1 */
  int32_t read_in_place; /* a switch: the GPU reads mapped memory without an upload */
  const uint8_t* mask;   /* or null; no keypoint lies where it is 0 */
  size_t mask_stride;
  int32_t resized_width;  /* unless both are 0, the device first resizes the pixels and the mask to this, */
  int32_t resized_height; /* and keypoints refer to the resized image */
  float black;            /* the sample value of black, below white */
  int32_t padding;
} cudasift_image;

/* Finds a black and a white for the image that a few outlying pixels cannot move, as WithAutoRange in
 * range.hpp does. `device` is the GPU on which the pixels or the mask lie, or else CUDASIFT_DEVICE_CPU. On a
 * GPU it waits for `stream`. */
CUDASIFT_API cudasift_status cudasift_auto_range(const cudasift_image* image, int32_t device,
                                                 cudasift_stream stream, float* black, float* white);

/* ---- Features. */

typedef struct cudasift_features cudasift_features;

typedef struct cudasift_keypoint {
  float x;
  float y;
  float scale;
  float angle;
  float response;
  float shape[4]; /* {1, 0, 0, 1} for a circle */
  float rank;
} cudasift_keypoint;

/* In this and the other structs of arrays, the pointers are good while their handle lives, and null for what
 * is absent. */
typedef struct cudasift_feature_arrays {
  size_t size;
  const cudasift_keypoint* keypoints;
  const uint8_t* descriptors;     /* 128 a feature */
  const float* float_descriptors; /* 128 a feature */
  const int32_t* device_count;    /* only in GPU memory */
  int32_t count;                  /* only on the host */
  int32_t device;                 /* where the features are */
} cudasift_feature_arrays;

/* Copies `count` features, 0 to 2^22, to the device. Any of the arrays may be null. `memory` is
 * CUDASIFT_MEMORY_. */
CUDASIFT_API cudasift_status cudasift_features_create(int32_t device, int32_t count,
                                                      const cudasift_keypoint* keypoints,
                                                      const uint8_t* descriptors,
                                                      const float* float_descriptors, int32_t memory,
                                                      cudasift_features** features);
/* A new handle to these features on the device: a copy, unless they are there already. */
CUDASIFT_API cudasift_status cudasift_features_to(const cudasift_features* features, int32_t device,
                                                  cudasift_features** copy);
/* Waits for the features, and gives their arrays in host memory. */
CUDASIFT_API cudasift_status cudasift_features_on_host(const cudasift_features* features,
                                                       cudasift_feature_arrays* arrays);
/* Gives their arrays in GPU memory, all null on the CPU. Later work on `stream` waits for them; the host does
 * not. */
CUDASIFT_API cudasift_status cudasift_features_on_gpu(const cudasift_features* features,
                                                      cudasift_stream stream,
                                                      cudasift_feature_arrays* arrays);
/* Waits for them without a copy. `count` may be null. */
CUDASIFT_API cudasift_status cudasift_features_wait(const cudasift_features* features, int32_t* count);
/* As every _destroy function, it takes null too. */
CUDASIFT_API void cudasift_features_destroy(cudasift_features* features);

/* ---- Extraction. */

typedef struct cudasift_extractor cudasift_extractor;

/* Null options stand for the preset "fast". */
CUDASIFT_API cudasift_status cudasift_extractor_create(const cudasift_options* options, int32_t device,
                                                       cudasift_extractor** extractor);
CUDASIFT_API void cudasift_extractor_destroy(cudasift_extractor* extractor);

/* What an extractor or a matcher works with. */
typedef struct cudasift_worker_info {
  size_t size;
  cudasift_stream stream;
  size_t scratch_bytes; /* an extractor's, on its device; 0 for a matcher */
  int32_t device;
  int32_t padding;
} cudasift_worker_info;

/* Fills `info` and `options`; either may be null. */
CUDASIFT_API cudasift_status cudasift_extractor_query(const cudasift_extractor* extractor,
                                                      cudasift_worker_info* info, cudasift_options* options);
/* Queues later work on the caller's stream, which must live until another is set or the extractor goes. */
CUDASIFT_API cudasift_status cudasift_extractor_set_stream(cudasift_extractor* extractor,
                                                           cudasift_stream stream);

/* Writes a new handle for each of `count` images, 0 to 65536, and returns when the features are computed. */
CUDASIFT_API cudasift_status cudasift_extract(cudasift_extractor* extractor, const cudasift_image* images,
                                              int32_t count, cudasift_features** features);
/* The same, but a GPU only queues the work. The pixels are borrowed until the features are computed. */
CUDASIFT_API cudasift_status cudasift_extract_async(cudasift_extractor* extractor,
                                                    const cudasift_image* images, int32_t count,
                                                    cudasift_features** features);

enum { CUDASIFT_FRAMES_KEEP = 0, CUDASIFT_FRAMES_ESTIMATE = 1 };

/* Describes 0 to 2^22 finite keypoints from host memory, in their order. `frames` says whether their angles
 * and shapes are kept. */
CUDASIFT_API cudasift_status cudasift_describe(cudasift_extractor* extractor, const cudasift_image* image,
                                               const cudasift_keypoint* keypoints, int32_t count,
                                               int32_t frames, cudasift_features** features);

typedef struct cudasift_stage_time {
  char name[32];
  double microseconds;
} cudasift_stage_time;

/* Extracts with the stages one after another. Writes the times of up to `capacity` of them, and sets `count`
 * to how many it wrote. */
CUDASIFT_API cudasift_status cudasift_profile(cudasift_extractor* extractor, const cudasift_image* image,
                                              cudasift_stage_time* stages, int32_t capacity, int32_t* count);

enum { CUDASIFT_DRIVER_THREADS = 0, CUDASIFT_DRIVER_STREAMS = 1 };

typedef struct cudasift_split_options {
  size_t size;
  int32_t strips;  /* 0 to 8192; 0 for one a device */
  float max_scale; /* 1 to 1000 */
  int32_t driver;  /* CUDASIFT_DRIVER_ */
  int32_t padding;
} cudasift_split_options;

/* Fills in the defaults. */
CUDASIFT_API cudasift_status cudasift_split_options_init(cudasift_split_options* options);

/* Extracts one image in strips, over 1 to 1024 devices. The features are on the CPU. Null options stand for
 * the defaults. */
CUDASIFT_API cudasift_status cudasift_extract_split(const cudasift_image* image, const int32_t* devices,
                                                    int32_t device_count, const cudasift_options* options,
                                                    const cudasift_split_options* split,
                                                    cudasift_features** features);

/* ---- Matching and verification. A GPU only queues this work; reading a result waits for it. */

typedef struct cudasift_matcher cudasift_matcher;
typedef struct cudasift_matches cudasift_matches;
typedef struct cudasift_geometry cudasift_geometry;

CUDASIFT_API cudasift_status cudasift_matcher_create(int32_t device, cudasift_matcher** matcher);
CUDASIFT_API void cudasift_matcher_destroy(cudasift_matcher* matcher);
/* As the extractor's. */
CUDASIFT_API cudasift_status cudasift_matcher_query(const cudasift_matcher* matcher,
                                                    cudasift_worker_info* info);
CUDASIFT_API cudasift_status cudasift_matcher_set_stream(cudasift_matcher* matcher, cudasift_stream stream);

enum { CUDASIFT_METRIC_EUCLIDEAN = 0, CUDASIFT_METRIC_ANGLE = 1 };

typedef struct cudasift_match_options {
  size_t size;
  float ratio;        /* 0 to 1; 0 skips the test */
  float max_distance; /* 0 for no limit */
  int32_t mutual;     /* a switch */
  int32_t padding;
  int32_t metric;        /* CUDASIFT_METRIC_ */
  int32_t two_way_ratio; /* a switch */
} cudasift_match_options;

/* Fills in the defaults, which null options stand for too. */
CUDASIFT_API cudasift_status cudasift_match_options_init(cudasift_match_options* options);

/* Exact brute force. The matches keep what they need of the features alive. */
CUDASIFT_API cudasift_status cudasift_match(cudasift_matcher* matcher, const cudasift_features* a,
                                            const cudasift_features* b, const cudasift_match_options* options,
                                            cudasift_matches** matches);
/* Matches a[i] with b[i] into matches[i], for 0 to 65536 pairs. */
CUDASIFT_API cudasift_status cudasift_match_batch(cudasift_matcher* matcher, cudasift_features* const* a,
                                                  cudasift_features* const* b, int32_t count,
                                                  const cudasift_match_options* options,
                                                  cudasift_matches** matches);

enum {
  CUDASIFT_MODEL_HOMOGRAPHY = 0,
  CUDASIFT_MODEL_FUNDAMENTAL = 1,
  CUDASIFT_MODEL_SIMILARITY = 2,
  CUDASIFT_MODEL_AFFINE = 3
};

typedef struct cudasift_guide {
  size_t size;
  double matrix[9]; /* row by row; finite, and not all 0 */
  int32_t model;    /* CUDASIFT_MODEL_ */
  float threshold;  /* in pixels of b; 0 for 3, or for 1.5 */
} cudasift_guide;

/* Matches among the pairs that agree with the guide. */
CUDASIFT_API cudasift_status cudasift_match_guided(cudasift_matcher* matcher, const cudasift_features* a,
                                                   const cudasift_features* b, const cudasift_guide* guide,
                                                   const cudasift_match_options* options,
                                                   cudasift_matches** matches);

typedef struct cudasift_search_window {
  size_t size;
  const float* predicted_xy; /* x, y for each feature of a, or null; for a GPU in any memory */
  float radius;              /* in pixels of b; over 0 */
  float min_disparity;
  float max_disparity;
  int32_t padding;
} cudasift_search_window;

/* Matches each feature within the radius of its predicted position, or along its range of disparities. */
CUDASIFT_API cudasift_status cudasift_match_near(cudasift_matcher* matcher, const cudasift_features* a,
                                                 const cudasift_features* b,
                                                 const cudasift_search_window* window,
                                                 const cudasift_match_options* options,
                                                 cudasift_matches** matches);

/* The exact k nearest, for k from 1 to 32: as many matches for each feature of a, the nearest first. */
CUDASIFT_API cudasift_status cudasift_match_knn(cudasift_matcher* matcher, const cudasift_features* a,
                                                const cudasift_features* b, int32_t k,
                                                cudasift_matches** matches);

typedef struct cudasift_pair {
  int32_t a;
  int32_t b;
} cudasift_pair;

typedef struct cudasift_match_arrays {
  size_t size;
  const cudasift_pair* pairs; /* in rising order of a */
  const float* distances;
  const int32_t* device_count;
  int32_t count;
  int32_t device;
} cudasift_match_arrays;

/* As those of the features. */
CUDASIFT_API cudasift_status cudasift_matches_on_host(const cudasift_matches* matches,
                                                      cudasift_match_arrays* arrays);
CUDASIFT_API cudasift_status cudasift_matches_on_gpu(const cudasift_matches* matches, cudasift_stream stream,
                                                     cudasift_match_arrays* arrays);
CUDASIFT_API cudasift_status cudasift_matches_wait(const cudasift_matches* matches, int32_t* count);
CUDASIFT_API void cudasift_matches_destroy(cudasift_matches* matches);

typedef struct cudasift_ransac_options {
  size_t size;
  float threshold;     /* in pixels; 0 for 3, or for 1 */
  int32_t hypotheses;  /* 1 to 1000000 */
  int32_t min_inliers; /* 4 or more */
  uint32_t seed;
  float confidence; /* 1 tries all hypotheses, and 0.999 ends early; 0 for 1 on a GPU, 0.999 on the CPU */
  int32_t padding;
} cudasift_ransac_options;

/* Fills in the defaults, which null options stand for too. */
CUDASIFT_API cudasift_status cudasift_ransac_options_init(cudasift_ransac_options* options);

/* Seeded RANSAC. `model` is CUDASIFT_MODEL_. "No model" is a result, not a failure. */
CUDASIFT_API cudasift_status cudasift_verify(cudasift_matcher* matcher, const cudasift_matches* matches,
                                             int32_t model, const cudasift_ransac_options* options,
                                             cudasift_geometry** geometry);
/* The same for 0 to 2^22 pairs of points, each array as x, y, x, y, ... For a GPU they may lie in any memory.
 */
CUDASIFT_API cudasift_status cudasift_verify_points(cudasift_matcher* matcher, const float* a_xy,
                                                    const float* b_xy, int32_t count, int32_t model,
                                                    const cudasift_ransac_options* options,
                                                    cudasift_geometry** geometry);
/* The same for doubles in host memory, which keep their precision, as map coordinates need. */
CUDASIFT_API cudasift_status cudasift_verify_doubles(cudasift_matcher* matcher, const double* a_xy,
                                                     const double* b_xy, int32_t count, int32_t model,
                                                     const cudasift_ransac_options* options,
                                                     cudasift_geometry** geometry);

/* `count` sets of matches, which share kernel launches. It fills in all handles, or none. */
CUDASIFT_API cudasift_status cudasift_verify_batch(cudasift_matcher* matcher,
                                                   cudasift_matches* const* matches, int32_t count,
                                                   int32_t model, const cudasift_ransac_options* options,
                                                   cudasift_geometry** geometries);

/* A calibrated camera, as COLMAP has it: the first pixel's centre is (0.5, 0.5) in its parameters. */
typedef struct cudasift_camera {
  size_t size;
  const char* model; /* COLMAP's name, such as "PINHOLE", whose parameters are fx, fy, cx, cy */
  const double* parameters;
  double first_pixel_centre; /* in the points: 0 for this library's keypoints, 0.5 for COLMAP's */
  int32_t parameter_count;
  int32_t padding;
} cudasift_camera;

/* The relative pose of two cameras, in the three forms of cudasift_verify. The matrix is the essential one. A
 * batch takes two arrays of `count` cameras. */
CUDASIFT_API cudasift_status cudasift_find_pose(cudasift_matcher* matcher, const cudasift_matches* matches,
                                                const cudasift_camera* a, const cudasift_camera* b,
                                                const cudasift_ransac_options* options,
                                                cudasift_geometry** geometry);
CUDASIFT_API cudasift_status cudasift_find_pose_points(cudasift_matcher* matcher, const float* a_xy,
                                                       const float* b_xy, int32_t count,
                                                       const cudasift_camera* a, const cudasift_camera* b,
                                                       const cudasift_ransac_options* options,
                                                       cudasift_geometry** geometry);
CUDASIFT_API cudasift_status cudasift_find_pose_doubles(cudasift_matcher* matcher, const double* a_xy,
                                                        const double* b_xy, int32_t count,
                                                        const cudasift_camera* a, const cudasift_camera* b,
                                                        const cudasift_ransac_options* options,
                                                        cudasift_geometry** geometry);
CUDASIFT_API cudasift_status cudasift_find_pose_batch(cudasift_matcher* matcher,
                                                      cudasift_matches* const* matches, int32_t count,
                                                      const cudasift_camera* a, const cudasift_camera* b,
                                                      const cudasift_ransac_options* options,
                                                      cudasift_geometry** geometries);

/* The pose of a camera in a scene, from `count` of its points, as x, y, ..., and the scene's points that they
 * show, as x, y, z, ... Both lie in host memory. A threshold of 0 stands for 4 pixels. The matrix is the
 * rotation. */
CUDASIFT_API cudasift_status cudasift_find_absolute_pose(cudasift_matcher* matcher, const float* xy,
                                                         const double* xyz, int32_t count,
                                                         const cudasift_camera* camera,
                                                         const cudasift_ransac_options* options,
                                                         cudasift_geometry** geometry);
/* The same for so many images. Each of the five arrays has an element for each. */
CUDASIFT_API cudasift_status
cudasift_find_absolute_pose_batch(cudasift_matcher* matcher, const float* const* xy, const double* const* xyz,
                                  const int32_t* counts, const cudasift_camera* cameras, int32_t images,
                                  const cudasift_ransac_options* options, cudasift_geometry** geometries);

typedef struct cudasift_geometry_arrays {
  size_t size;
  const uint8_t* inliers; /* 1 or 0 for each match */
  double matrix[9];       /* only on the host, as the two counts: row by row, and all 0 without a model */
  int32_t count;
  int32_t inlier_count; /* 0 without a model */
  int32_t device;
  int32_t padding;
  double rotation[9];    /* of a pose, on the host: x_b = R x_a + t. All 0 without one */
  double translation[3]; /* between two cameras, of unit length; 0 for a pure rotation */
  /* A second pose, with more rotation, that fits as well since the inliers lie on a plane. Else all 0. */
  double alternative_rotation[9];
  double alternative_translation[3];
} cudasift_geometry_arrays;

/* As those of the features. */
CUDASIFT_API cudasift_status cudasift_geometry_on_host(const cudasift_geometry* geometry,
                                                       cudasift_geometry_arrays* arrays);
CUDASIFT_API cudasift_status cudasift_geometry_on_gpu(const cudasift_geometry* geometry,
                                                      cudasift_stream stream,
                                                      cudasift_geometry_arrays* arrays);
CUDASIFT_API cudasift_status cudasift_geometry_wait(const cudasift_geometry* geometry, int32_t* inlier_count);
CUDASIFT_API void cudasift_geometry_destroy(cudasift_geometry* geometry);

/* ---- Similar images. One thread uses an index at a time, and every call waits for its work. */

typedef struct cudasift_index cudasift_index;

/* A list has `count` of these, 1 to 1024, the highest score first. Past its end the index is -1. */
typedef struct cudasift_similar {
  int32_t index;
  float score;
} cudasift_similar;

/* The 512 features that stand for an image in an index, on the CPU. */
CUDASIFT_API cudasift_status cudasift_signature(const cudasift_features* features,
                                                cudasift_features** signature);

CUDASIFT_API cudasift_status cudasift_index_create(int32_t device, cudasift_index** index);
CUDASIFT_API void cudasift_index_destroy(cudasift_index* index);
/* Stores an image, of at most 2^18. Its index, 0, 1, 2, ..., goes to `number` unless that is null. */
CUDASIFT_API cudasift_status cudasift_index_add(cudasift_index* index, const cudasift_features* features,
                                                int32_t* number);
/* Writes a list for each stored image from `first` on: the most similar of all the others. */
CUDASIFT_API cudasift_status cudasift_index_most_similar(cudasift_index* index, int32_t count, int32_t first,
                                                         cudasift_similar* similar);
/* Writes a list for each of 0 to 65536 images that are not stored. */
CUDASIFT_API cudasift_status cudasift_index_query(cudasift_index* index, cudasift_features* const* images,
                                                  int32_t image_count, int32_t count,
                                                  cudasift_similar* similar);

/* ---- Hard pairs: consensus, alignment and tilted views. One thread uses an image matcher at a time. */

typedef struct cudasift_image_matcher cudasift_image_matcher;
typedef struct cudasift_point_matches cudasift_point_matches;

CUDASIFT_API cudasift_status cudasift_image_matcher_create(int32_t device, cudasift_image_matcher** matcher);
CUDASIFT_API void cudasift_image_matcher_destroy(cudasift_image_matcher* matcher);
/* As the extractor's. */
CUDASIFT_API cudasift_status cudasift_image_matcher_query(const cudasift_image_matcher* matcher,
                                                          cudasift_worker_info* info);
CUDASIFT_API cudasift_status cudasift_image_matcher_set_stream(cudasift_image_matcher* matcher,
                                                               cudasift_stream stream);

enum { CUDASIFT_EFFORT_FAST = 0, CUDASIFT_EFFORT_THOROUGH = 1, CUDASIFT_EFFORT_EXTREME = 2 };

typedef struct cudasift_image_match_options {
  size_t size;
  int32_t effort;       /* CUDASIFT_EFFORT_ */
  int32_t max_features; /* of each image, without its tilted views; 1 to 2^17, or 2^22 with the fast effort */
  const cudasift_options* extraction; /* null for the effort's preset; its max_features is not used */
  int32_t fixed_upscale; /* a switch: its upscale holds. Otherwise only small images are doubled */
  int32_t padding;
} cudasift_image_match_options;

/* Fills in the defaults, which null options stand for too. */
CUDASIFT_API cudasift_status cudasift_image_match_options_init(cudasift_image_match_options* options);

/* The points that both images show. It returns when they are computed. */
CUDASIFT_API cudasift_status cudasift_match_images(cudasift_image_matcher* matcher, const cudasift_image* a,
                                                   const cudasift_image* b,
                                                   const cudasift_image_match_options* options,
                                                   cudasift_point_matches** points);
/* The same, but only the inliers of a model, CUDASIFT_MODEL_. Without a model there are none. */
CUDASIFT_API cudasift_status cudasift_match_images_verified(cudasift_image_matcher* matcher,
                                                            const cudasift_image* a, const cudasift_image* b,
                                                            int32_t model,
                                                            const cudasift_image_match_options* options,
                                                            const cudasift_ransac_options* ransac,
                                                            cudasift_point_matches** points);

/* The image's features, and then those of its views at 0 to 3 levels of tilt, mapped back. */
CUDASIFT_API cudasift_status cudasift_extract_tilted(cudasift_image_matcher* matcher,
                                                     const cudasift_image* image, int32_t levels,
                                                     int32_t max_features, cudasift_features** features);
/* The nearest neighbours that move as those around them do, after 0 to 8 rounds of growth; 2 is usual. */
CUDASIFT_API cudasift_status cudasift_match_by_consensus(cudasift_matcher* matcher,
                                                         const cudasift_features* a,
                                                         const cudasift_features* b, int32_t growth_rounds,
                                                         cudasift_matches** matches);
/* Moves in_b[i] to where its patch best fits that of in_a[i]. Both lie in host memory. A pair that cannot be
 * aligned comes back as it was, with a score of 0. */
CUDASIFT_API cudasift_status cudasift_align(cudasift_image_matcher* matcher, const cudasift_image* a,
                                            const cudasift_image* b, const cudasift_keypoint* in_a,
                                            const cudasift_keypoint* in_b, int32_t count,
                                            cudasift_point_matches** points);

typedef struct cudasift_point_arrays {
  size_t size;
  const float* a_xy; /* x, y, x, y, ... */
  const float* b_xy;
  const float* scores;
  double matrix[9]; /* only on the host: row by row, and all 0 without a model */
  int32_t count;
  int32_t device;
  int32_t features_a; /* how many each image had */
  int32_t features_b;
  const char* why_empty; /* static text: too few features in which image, no consensus, no model; else "" */
} cudasift_point_arrays;

/* The pointers are good until the points are destroyed. Those for a GPU are null on the CPU. */
CUDASIFT_API cudasift_status cudasift_point_matches_on_host(const cudasift_point_matches* points,
                                                            cudasift_point_arrays* arrays);
CUDASIFT_API cudasift_status cudasift_point_matches_on_gpu(const cudasift_point_matches* points,
                                                           cudasift_point_arrays* arrays);
CUDASIFT_API void cudasift_point_matches_destroy(cudasift_point_matches* points);

/* ---- Tracking points through a video. One thread uses a tracker at a time. */

typedef struct cudasift_tracker cudasift_tracker;
typedef struct cudasift_tracks cudasift_tracks;

typedef struct cudasift_tracker_options {
  size_t size;
  int32_t max_tracks; /* in one frame; 1 to 2^17 */
  int32_t padding;
} cudasift_tracker_options;

/* Fills in the defaults, which null options stand for too. */
CUDASIFT_API cudasift_status cudasift_tracker_options_init(cudasift_tracker_options* options);

CUDASIFT_API cudasift_status cudasift_tracker_create(const cudasift_tracker_options* options, int32_t device,
                                                     cudasift_tracker** tracker);
CUDASIFT_API void cudasift_tracker_destroy(cudasift_tracker* tracker);
/* As the extractor's. */
CUDASIFT_API cudasift_status cudasift_tracker_query(const cudasift_tracker* tracker,
                                                    cudasift_worker_info* info);
CUDASIFT_API cudasift_status cudasift_tracker_set_stream(cudasift_tracker* tracker, cudasift_stream stream);

/* The tracks in the next frame, whose mask hides some. It returns when they are computed. */
CUDASIFT_API cudasift_status cudasift_tracker_track(cudasift_tracker* tracker, const cudasift_image* frame,
                                                    cudasift_tracks** tracks);
/* The same, but a GPU only queues the work. Keep the pixels unchanged until the tracks are computed. */
CUDASIFT_API cudasift_status cudasift_tracker_track_async(cudasift_tracker* tracker,
                                                          const cudasift_image* frame,
                                                          cudasift_tracks** tracks);
/* The latest frame's tracks as features, row for row. */
CUDASIFT_API cudasift_status cudasift_tracker_describe(cudasift_tracker* tracker,
                                                       cudasift_features** features);

typedef struct cudasift_track_arrays {
  size_t size;
  const int64_t* ids;          /* rising; a tracker never uses one again */
  const float* xy;             /* x, y, x, y, ... */
  const int32_t* ages;         /* frames since each track began */
  const int32_t* device_count; /* these two only in GPU memory */
  const int32_t* device_lost;
  int32_t count; /* these two only on the host */
  int32_t lost;  /* 1 if this frame ended all earlier tracks, as a cut does */
  int32_t device;
  int32_t padding;
} cudasift_track_arrays;

/* As those of the features. */
CUDASIFT_API cudasift_status cudasift_tracks_on_host(const cudasift_tracks* tracks,
                                                     cudasift_track_arrays* arrays);
CUDASIFT_API cudasift_status cudasift_tracks_on_gpu(const cudasift_tracks* tracks, cudasift_stream stream,
                                                    cudasift_track_arrays* arrays);
CUDASIFT_API void cudasift_tracks_destroy(cudasift_tracks* tracks);

#ifdef __cplusplus
}
#endif

#endif
