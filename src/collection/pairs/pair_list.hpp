#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "collection/files.hpp"

namespace cudasift::collection {

using NamePairs = std::vector<std::pair<std::string, std::string>>;

// A text file with two of the names on each line. They may hold spaces, since only one way to part a line
// gives two known names; where there are several, quotes or a tab decide. Lines that are blank or start with
// # are left out. Throws FileError with the line's number.
NamePairs ReadPairList(const fs::path& file, const std::set<std::string>& names);

}  // namespace cudasift::collection
