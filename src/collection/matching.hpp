// The second phase: features -> matches and two-view geometries.
#pragma once

#include "collection/job.hpp"
#include "collection/pairs/pairs.hpp"

namespace cudasift::collection {

// Matches those that the database lacks, with the features of two blocks of images in memory.
void AddPairs(Job& job, const Pairs& pairs, Database& database);

}  // namespace cudasift::collection
