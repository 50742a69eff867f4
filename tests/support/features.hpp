// Ways to get features, and to compare them.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "support/device.hpp"
#include "support/images.hpp"

namespace support {

inline constexpr std::array kPresets = {cudasift::Preset::kFast, cudasift::Preset::kQuality,
                                        cudasift::Preset::kPrecise, cudasift::Preset::kStandard,
                                        cudasift::Preset::kClassic};

cudasift::Options Budget(int max_features, cudasift::Preset preset = cudasift::Preset::kFast);

// By a new extractor on the device of this run.
cudasift::Features Extract(const cudasift::ImageView& image, const cudasift::Options& options = {});

std::vector<cudasift::Keypoint> KeypointsOf(const cudasift::Features& features);

// Whether `a` has the bytes of the first features of `b`, or of all.
bool IsPrefix(const cudasift::Features& a, const cudasift::Features& b);
bool SameBytes(const cudasift::Features& a, const cudasift::Features& b);

double Cosine(const cudasift::Features& a, int i, const cudasift::Features& b, int j);

// The share of a's features for which `b` has one within `pixels`, and with a descriptor this near.
double ShareFound(const cudasift::Features& a, const cudasift::Features& b, double pixels, double cosine);

// Finite, inside the image, and with descriptors that are not constant.
bool AreSound(const cudasift::Features& features, int width, int height);

// How many of the matches lie within 2 pixels of the homography.
int CountCorrect(const cudasift::Features& a, const cudasift::Features& b, const cudasift::Matches& matches,
                 const cudasift::Matrix3& truth);

// Whether it throws an Error with this code, whose message holds `words`.
bool Fails(cudasift::ErrorCode code, const char* words, const std::function<void()>& work);

// The sorted distances of the second points from where the homography puts the first.
std::vector<double> Errors(const cudasift::PointMatches& found, const cudasift::Matrix3& truth);
int CountWithin(const cudasift::PointMatches& found, const cudasift::Matrix3& truth, double pixels);

bool SamePoints(const cudasift::PointMatches& a, const cudasift::PointMatches& b);

}  // namespace support
