// The second phase: features -> matches and two-view geometries.
#pragma once

#include "colmap/pairs.hpp"

namespace samples::colmap {

struct PairCounts {
  std::size_t added = 0;
  std::size_t verified = 0;  // of those
  std::size_t kept = 0;      // were there already
};

// Matches those that the database lacks, with the features of two blocks of images in memory.
PairCounts AddPairs(const Pairs& pairs, const std::vector<cudasift::Device>& devices, Database& database);

}  // namespace samples::colmap
