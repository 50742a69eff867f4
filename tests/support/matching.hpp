// Descriptors for the tests of matching, and plain brute force as their oracle.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "support/device.hpp"
#include "support/random.hpp"

namespace support {

using Descriptor = std::array<std::uint8_t, cudasift::kDescriptorSize>;
using Set = std::vector<Descriptor>;
using Pairs = std::vector<std::pair<int, int>>;
using Allowed = std::function<bool(int, int)>;

// Each byte is under `levels`. Few levels make many ties, and 80 give about the length of real descriptors.
Set RandomSet(int count, Random& random, int levels = 256);

// `count` of the set's descriptors, some several times, each with its own strength of noise, at the length
// 512.
Set NoisyCopies(const Set& set, int count, Random& random);

// To the device of this run.
cudasift::Features Upload(const Set& set, const cudasift::Keypoint* points = nullptr);

int Squared(const Descriptor& a, const Descriptor& b);

// Among the pairs that are allowed, or all.
Pairs BruteForce(const Set& a, const Set& b, const cudasift::MatchOptions& options,
                 const Allowed& allowed = nullptr);

Pairs PairsOf(const cudasift::Matches& matches);

}  // namespace support
