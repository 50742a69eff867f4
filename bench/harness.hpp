// What a case is, and how it is timed.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "cudasift/sift.hpp"
#include "frames.hpp"

namespace bench {

struct Row {
  double median_us = 0;
  double p95_us = 0;
  double first_us = 0;  // the first call, which allocates
  int repeats = 0;
  int count = 0;                                        // features, matches or inliers
  std::vector<std::pair<std::string, double>> figures;  // further ones, with the unit in their name
  std::vector<cudasift::StageTime> stages;
};

// What every case is given.
struct Bench {
  cudasift::Device device;
  int threads;  // 0 for one a core
  Frames frames;
  int repeats;  // 0 for what fits in a quarter of a second: at least 3, at most 1000
  bool stages;

  // Calls `work` once, then until it is warm, then `repeats` times on the host's clock. The work must wait
  // for its result. The times are for each of its `items`.
  [[nodiscard]] Row Time(const std::function<void()>& work, int items = 1) const;
};

enum class Runs { kAnywhere, kOnGpu };

// `run` prepares its input, times its work, and checks the result with Require.
struct Case {
  std::string name;
  std::function<Row(Bench&)> run;
  Runs runs = Runs::kAnywhere;
};

// Fails the case unless it holds.
void Require(bool holds, const char* claim);

double Percentile(std::vector<double> values, double share);

}  // namespace bench
