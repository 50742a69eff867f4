// RANSAC's steps are written once, for a Team: a block of GPU threads, or one CPU thread and its SIMD lanes.
// All its members call these collectives together, and all get the result.
//
//   ForEach(count, work)             calls work(i) for each i under count, and waits for them all
//   Sum<kSize>(count, add)           a reduction: the Totals after add(i, sums) for each i, in a fixed order
//                                    A second template argument unrolls a kernel's loop so many times
//   SumKept<kSize>(count, keep, add) the same for a quick keep(i, sums) and a slow add(i, sums), which adds
//                                    nothing where keep returns false, and may be left out there
//   Best(count, make)                an argmax: the Fit of highest score among make(i)
//   BestModel<Model, kMaxModels, kSolvesSlowly>(count, propose, terms, term)
//                                    the same among the models of propose(i, models), which returns their
//                                    number. A model's score is the sum of term(model, k) for k under terms
//   Compact(count, limit, keep, put) stream compaction: put(place, i) for the first `limit` i with keep(i).
//                                    Returns how many there were
//
// And one member alone may call:
//
//   Leads()                          true for one member
//   Publish(summary, out)            hands the result over, with all written before the last collective
//   Exchange(place, value)           an atomic swap of ints
#pragma once

#include "math/common.hpp"

#ifdef __CUDACC__
#define CUDASIFT_TEAMWORK __device__ __forceinline__
#else
#define CUDASIFT_TEAMWORK inline
#endif

namespace cudasift::math {

template <int kSize>
struct Totals {
  float at[kSize];
};

// A model, and how well some pairs agree with it.
template <class Model>
struct Fit {
  Model model;
  float score;         // 0 where there is no model
  float inlier_ratio;  // set by local optimisation
  float variance;      // of the errors, in squared thresholds; set by the robust refinement
};

}  // namespace cudasift::math
