// What extraction looks for, and what it returns. docs/algorithm.md explains each step.
#pragma once

#include <cstdint>
#include <string_view>

#include "cudasift/cudasift_version.h"

namespace cudasift {

// The family of scale space and sampling.
enum class Method {
  kLowe = 0,     // three scales an octave (Lowe 2004)
  kClassic = 1,  // CudaSift's: five scales an octave, short blurs, its orientation and descriptor sampling.
                 // It has no use for base_sigma, source_blur, affine_shape and pool_sizes.
};

enum class Norm {
  kRootSift = 0,  // RootSIFT: clamp at 0.2, L1, square root; as COLMAP
  kL2 = 1,        // clamp at 0.2, L2: as OpenCV
};

enum class Descriptors {
  kBytes = 0,
  kBytesAndFloats = 1,
  kNone = 2,  // detection alone: keypoints with their angles and shapes
};

// Where a GPU keeps features. The CPU keeps them in ordinary memory either way.
enum class Memory {
  kSplit = 0,    // device memory, and a host copy that is made when the host first reads them
  kManaged = 1,  // one managed buffer
};

// The defaults are the `fast` preset. Contrasts are on a scale where white is 255, for every pixel type.
struct Options {
  // Top-K selection: exactly the best so many are returned, if the image has them. 1 to kMaxFeatures.
  int max_features = 8192;

  // Scale space: the Gaussian pyramid, with a base image for each octave.
  Method method = Method::kLowe;
  bool upscale = false;     // upsample by 2 first (octave -1): finer features, four times the pixels
  float base_sigma = 1.2F;  // sigma of each octave's base image, in its own pixels; 1 to 1.6
  // kLowe: the blur assumed in the input, in its pixels; 0 to 1. kClassic: a blur that is applied; 0 to 16.
  float input_blur = 0;
  int max_octaves = 0;  // 0 for as many as fit; at most 16

  // Detection.
  float threshold = 0.3F;  // the contrast threshold: the least |difference of Gaussians|; 0 or more
  float edge_ratio = 40;   // the edge threshold: the largest ratio of principal curvatures; 1 or more
  float min_scale = 0;     // the least sigma, in input pixels
  float max_scale = 0;     // the largest; 0 for no limit

  // Selection. The rank is |response| x scale^scale_power x min(1, roundness_gain x roundness).
  float scale_power = 0.25F;    // -2 to 2
  float roundness_gain = 2.5F;  // 0 leaves the last factor out
  // It is less for a point nearer the edge than this times its scale, whose patch is cut off; 0 to 16.
  float border_reach = 10;
  bool spread = false;       // grid bucketing: the best point in each cell comes before all others
  bool distinctive = false;  // ranks down points that look like another in their image; slower

  // Orientation and shape.
  bool upright = false;          // every angle is 0
  bool affine_shape = false;     // affine adaptation (Baumberg 2000): describe an ellipse, not a circle
  int max_orientations = 1;      // features a point; 1 to 4
  float orientation_window = 2;  // sigma of its weights, in units of the point's scale; 0.5 to 4

  // Description.
  float cell_width = 3.5F;   // of the 4 x 4 cells, in units of the point's scale; 1 to 8
  float source_blur = 0.6F;  // samples come from the octave whose blur is nearest this x scale; 0.1 to 2
  bool pool_sizes = false;   // DSP-SIFT: domain-size pooling sums the histograms of three patch sizes
  Norm norm = Norm::kRootSift;
  Descriptors descriptors = Descriptors::kBytes;
  Memory memory = Memory::kSplit;

  std::uint32_t reserved[16] = {};  // room to grow; leave it 0
};

enum class Preset {
  kFast = 0,      // video and large photos
  kQuality = 1,   // the most matches, and hard pairs
  kPrecise = 2,   // reconstruction: well localised points
  kStandard = 3,  // for mixing with OpenCV's or COLMAP's features
  kClassic = 4,   // CudaSift's recipe
};

CUDASIFT_API Options PresetOptions(Preset preset);

// "fast", "quality", "precise", "standard" or "classic". Throws kInvalidArgument for any other name.
CUDASIFT_API Preset ParsePreset(std::string_view name);

}  // namespace cudasift
