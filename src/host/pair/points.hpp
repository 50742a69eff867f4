// The table behind PointMatches.
#pragma once

#include "host/columns.hpp"
#include "math/pair/output.hpp"

namespace cudasift::detail {

enum PointMatchColumn { kMatchedA, kMatchedB, kMatchScores };

inline TableShape PointMatchShape(int rows) {
  return {Roomy(rows), {sizeof(pair::Vec2), sizeof(pair::Vec2), sizeof(float)}};
}

inline pair::PointArrays PointArraysOf(const Table& table) {
  return {table.Summaries(), table.Resident<pair::Vec2>(kMatchedA), table.Resident<pair::Vec2>(kMatchedB),
          table.Resident<float>(kMatchScores)};
}

}  // namespace cudasift::detail
