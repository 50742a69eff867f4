// Matching on the GPU: a search for the nearest neighbours, and the choice of the matches among them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "device/kernel.hpp"
#include "math/arrays.hpp"
#include "math/match_rule.hpp"

namespace cudasift::device {

// Squared distances, or math::kNoDistance.
struct alignas(16) Neighbours {
  std::uint32_t best;
  std::uint32_t second;
  int index;  // of the best; among equals the lowest

  // `later` is from other features.
  CUDASIFT_HD void Merge(const Neighbours& later) {
    second = math::Min(math::Min(second, later.second), math::Max(best, later.best));
    if (later.best < best || (later.best == best && later.index < index)) index = later.index;
    best = math::Min(best, later.best);
  }
};

// Words that later searches write again without clearing them. Each search stamps its words with a number
// below all earlier ones, so that they win every minimum. All bits start as 1, and so they must again when
// the stamps run out.
struct Stamped {
  static constexpr int kRowBits = 22;
  static constexpr int kValueBits = kRowBits + 23;
  static constexpr unsigned kBlank = (1U << (64 - kValueBits)) - 1;

  unsigned long long* words;
  unsigned stamp;

  [[nodiscard]] CUDASIFT_HD unsigned long long Word(std::uint32_t distance, int row) const {
    return static_cast<unsigned long long>(stamp) << kValueBits |
           static_cast<unsigned long long>(distance) << kRowBits | static_cast<unsigned>(row);
  }
};

// The features of `a` are the rows, and those of `b` the columns. The columns are shared out in parts.
struct Search {
  // `parts` is chosen, and the memory is left to the caller.
  Search(const math::FeatureArrays& rows, const math::FeatureArrays& columns, const Hardware& hardware);

  [[nodiscard]] std::size_t NeighbourCount() const { return static_cast<std::size_t>(parts) * a.capacity; }
  [[nodiscard]] std::size_t WordCount() const;

  // Loads all parts before it merges any, to wait for memory once.
  [[nodiscard]] CUDASIFT_HD Neighbours Of(int row) const {
    Neighbours each[kMostParts];
    for (int part = 0; part < kMostParts; ++part) {
      each[part] = {math::kNoDistance, math::kNoDistance, 0};
      if (part < parts) each[part] = neighbours[static_cast<std::size_t>(part) * a.capacity + row];
    }
    for (int part = 1; part < kMostParts; ++part) each[0].Merge(each[part]);
    return each[0];
  }

  static constexpr int kMostParts = 16;
  math::FeatureArrays a;
  math::FeatureArrays b;
  int parts;
  Neighbours* neighbours = nullptr;  // of each row, part after part
  Stamped stamped = {};              // each column's nearest row, and then Choose's counts
};

// The columns' nearest rows are found only if `mutual`. Both kernels begin with FollowPreviousKernel.
Kernel FindNeighbours(const Search& search, bool mutual, const math::Gate& gate);
Kernel ChooseMatches(const Search& search, const math::MatchRule& rule, const math::MatchArrays& out);

// Fills in the squared lengths of the byte descriptors.
Kernel MeasureNorms(const math::FeatureArrays& features);

}  // namespace cudasift::device
