// The kernels of extraction, in their order. Each may be launched early.
#pragma once

#include <vector>

#include "device/kernel.hpp"
#include "device/match.hpp"
#include "device/workspace.hpp"

namespace cudasift::device {

// The images, as grey and doubled if asked -> base 0. It also stores them and clears the counters, if the
// workspace has those.
Kernel LowPass(const Workspace& work, const math::Taps& taps, bool upscale, const ImageJob* images);

// The base of octave `source` -> all smaller ones: the Gaussian pyramid.
std::vector<Kernel> Downsample(const Workspace& work, const math::Recipe& recipe, int source);

// How many octaves should be searched before the others, and give the next base from a level that detection
// has anyway.
int OctavesAhead(const Workspace& work, const math::Recipe& recipe);

// The bases of these octaves -> candidates, counted into buckets unless Options::spread is set.
Kernel Detect(const Workspace& work, const math::Recipe& recipe, const Octaves& octaves,
              const Hardware& hardware);

// For Options::spread: raises the best candidate of each cell, and counts all into buckets.
Kernel Spread(const Workspace& work, const Hardware& hardware);

// Candidates -> survivors: the top K by rank, and the rest of the K-th one's bucket.
Kernel Select(const Workspace& work, const math::Recipe& recipe, const Hardware& hardware);

// Survivors -> a Workspace::order that keeps neighbours closer together than the one that Select can leave.
std::vector<Kernel> OrderByCell(const Workspace& work, const Options& options);

enum class DescribeStep {
  kSurvivors,       // survivors -> features, with one angle each
  kOrientOnly,      // survivors -> oriented points
  kOriented,        // oriented points -> features
  kGiven,           // the output's keypoints -> their descriptors
  kGivenPositions,  // the same, with new shapes and angles
};

struct DescribeJob {
  Workspace work;
  Options options;
  DescribeStep step;
  Trial trial;                                 // the features go here, if it has arrays
  cudaTextureObject_t textures[kMaxTextures];  // each image's bases in turn
};

Kernel Describe(const DescribeJob& job, const Hardware& hardware);

// The trial's features, and their neighbours among themselves -> new ranks -> the best `budget` keypoints.
Kernel RankByDistinctness(const Workspace& work, const Trial& trial, const Search& search);
Kernel KeepDistinctive(const Workspace& work, const Trial& trial, const Search& search, int budget);

}  // namespace cudasift::device
