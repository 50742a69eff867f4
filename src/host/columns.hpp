// Which columns the table of each kind of result has. A new column is an entry in its enum and in its shape.
#pragma once

#include "host/table.hpp"
#include "math/arrays.hpp"

namespace cudasift::detail {

enum FeatureColumn { kKeypoints, kDescriptors, kFloatDescriptors, kNorms };
enum MatchColumn { kPairs, kDistances };
enum GeometryColumn { kInliers };
enum PointColumn { kPointsA, kPointsB };

inline TableShape FeatureShape(int capacity, bool bytes, bool floats, Memory memory) {
  return {capacity,
          {sizeof(Keypoint), bytes ? kDescriptorSize : 0, floats ? 4 * kDescriptorSize : 0, bytes ? 4 : 0},
          memory,
          1U << kNorms};
}

inline TableShape FeatureShape(int capacity, const Options& options) {
  return FeatureShape(capacity, options.descriptors != Descriptors::kNone,
                      options.descriptors == Descriptors::kBytesAndFloats, options.memory);
}

// Capacities that follow the data are rounded up, so that the pool's tables fit the next call too.
inline int Roomy(int rows) { return math::RoundUp(rows + 1, 4096); }

inline TableShape MatchShape(int rows) { return {Roomy(rows), {sizeof(Match), sizeof(float)}}; }
inline TableShape GeometryShape(int capacity) { return {capacity, {1}}; }
inline TableShape PointShape(int rows) { return {Roomy(rows), {2 * sizeof(float), 2 * sizeof(float)}}; }

inline math::FeatureArrays FeatureArraysOf(const Table& table, int capacity) {
  return {capacity,
          table.Summaries(),
          table.Resident<Keypoint>(kKeypoints),
          table.Resident<std::uint8_t>(kDescriptors),
          table.Resident<std::uint32_t>(kNorms),
          table.Resident<float>(kFloatDescriptors)};
}

inline math::MatchArrays MatchArraysOf(const Table& table) {
  return {table.Summaries(), table.Resident<Match>(kPairs), table.Resident<float>(kDistances)};
}

inline math::GeometryArrays GeometryArraysOf(const Table& table) {
  return {table.Summaries(), table.Resident<std::uint8_t>(kInliers)};
}

}  // namespace cudasift::detail
