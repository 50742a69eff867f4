// Top-K selection: keeps the best K of any number of candidates, in memory proportional to K.
#pragma once

#include <cstddef>
#include <mutex>
#include <vector>

#include "math/extremum.hpp"
#include "math/ranking.hpp"

namespace cudasift::cpu {

// What it keeps does not depend on the order of arrival.
class TopK {
 public:
  // Starts on an image of this size.
  void Reset(const Options& options, int width, int height);

  // Several threads may call it at once.
  void Add(const math::Candidate* candidates, int count);

  // The best FeaturesToDescribe of them, in order, with Options::spread applied.
  const std::vector<math::Candidate>& Finish();

  [[nodiscard]] std::size_t Bytes() const;

 private:
  [[nodiscard]] bool LeadsItsCell(const math::Candidate& candidate) const;
  void Prune();

  std::mutex mutex_;
  std::vector<math::Candidate> kept_;
  std::size_t k_ = 0;
  std::size_t prune_at_ = 0;
  float floor_ = 0;  // K candidates have this rank or more
  math::SpreadGrid grid_{};
  std::vector<float> cell_ranks_;  // the greatest so far; empty without Options::spread
};

}  // namespace cudasift::cpu
