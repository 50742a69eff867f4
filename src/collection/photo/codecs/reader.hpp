#pragma once

#include "cudasift/photo_reader.hpp"

namespace cudasift::collection {

// The reader of the programs.
PhotoReader DefaultReader();

}  // namespace cudasift::collection
