// Tells whether a file is still the one that was read.
#pragma once

#include <string>

#include "collection/files.hpp"

namespace cudasift::collection {

struct Fingerprint {
  std::string stamp;   // its size and times: while they stay, the file need not be read again
  std::string digest;  // of its bytes, which a copy keeps
};

// Each throws FileError.
std::string StampOf(const fs::path& file);
std::string DigestOf(const fs::path& file);  // empty for an empty path
Fingerprint FingerprintOf(const fs::path& file);

}  // namespace cudasift::collection
