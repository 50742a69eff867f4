// What a program prints while it makes a database, and afterwards.
#pragma once

#include "cudasift/collection.hpp"

namespace samples {

// Progress, notes and skipped photos go to standard error.
cudasift::CollectionCallbacks PrintingCallbacks();

void PrintSummary(const cudasift::CollectionSummary& summary);

// Throws FileError if every photo of the folder was skipped.
void RequireSomePhoto(const std::string& folder, const cudasift::CollectionSummary& summary);

}  // namespace samples
