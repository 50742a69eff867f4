// The largest jobs that the library takes, on any device. Past them it throws ErrorCode::kLimitExceeded.
#pragma once

#include <cstdint>

namespace cudasift {

inline constexpr std::int64_t kMaxPixels = 500'000'000;  // of one image
inline constexpr int kMaxSide = 65000;                   // its width or height; half that with upscaling
inline constexpr int kMaxFeatures = 1 << 22;             // of one image, and points given to RANSAC
inline constexpr int kMaxBatch = 1 << 16;                // images or pairs in one call
inline constexpr int kMaxNeighbours = 32;                // the k of Matcher::MatchKnn
inline constexpr int kMaxIndexed = 1 << 18;              // images in a SimilarityIndex
inline constexpr int kMaxSimilar = 1024;                 // the most similar images that it lists for one

}  // namespace cudasift
