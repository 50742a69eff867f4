// The groups of cases, a file each. sift_bench.cpp lists them.
#pragma once

#include <vector>

#include "harness.hpp"

namespace bench {

std::vector<Case> ExtractionCases();
std::vector<Case> VideoCases();
std::vector<Case> ClassicCases();
std::vector<Case> MatchingCases();
std::vector<Case> SearchCases();
std::vector<Case> GeometryCases();
std::vector<Case> ImageMatchingCases();
std::vector<Case> TrackingCases();

// Checks the features that a well-used extractor gave, and returns their number.
int Checked(const cudasift::Features& features, const cudasift::Extractor& extractor,
            const cudasift::ImageView& view);

// Decodes, extracts and matches so many photos, as sift_colmap does.
std::vector<Case> ColmapCases(int photos);

// Makes a database of a rendered survey of so many photos, with the pairs chosen by similarity.
std::vector<Case> CollectionCases(int photos);

// Extracts so many frames of mixed sizes, and reports the memory in use before and after.
Case SoakCase(int frames);

}  // namespace bench
