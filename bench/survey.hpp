// A rendered drone survey: JPEGs of flat ground that never repeats, under shuffled names.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "collection/files.hpp"

namespace bench {

inline constexpr int kSurveyWidth = 1200;
inline constexpr int kSurveyHeight = 900;

// Writes the photos, and returns the names of those that are next to each other in the grid, diagonals too.
std::vector<std::pair<std::string, std::string>> RenderSurvey(const cudasift::collection::fs::path& folder,
                                                              int photos, int threads);

}  // namespace bench
