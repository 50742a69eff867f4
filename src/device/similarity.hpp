// Scores all pairs of two runs of signatures, in one direction: see math/signature.hpp.
#pragma once

#include <cstdint>

#include "device/kernel.hpp"

namespace cudasift::device {

// End to end, each of math::kSignatureFeatures. A short one is padded with zeros of the norm
// math::kNoDistance.
struct Signatures {
  const std::uint8_t* descriptors;
  const std::uint32_t* norms;
  int count;
};

// Adds the votes of voter i for candidate j to votes[i x candidates.count + j].
Kernel CountVotes(const Signatures& voters, const Signatures& candidates, std::uint32_t* votes,
                  const Hardware& hardware);

}  // namespace cudasift::device
