// The first phase: photos -> cameras, images and features.
#pragma once

#include "collection/colmap/database.hpp"
#include "collection/job.hpp"
#include "collection/photo/inputs.hpp"
#include "collection/photo_source.hpp"

namespace cudasift::collection {

// Adds those that have no features yet, in the order of their names, whatever the threads and devices.
void AddPhotos(Job& job, const std::vector<Input>& inputs, PhotoSource& source, Database& database);

}  // namespace cudasift::collection
