// How the steps of image matching are written once for both back ends.
//
// A step is a struct of pointers and sizes, with `void operator()(int item, const Team& team) const`. A back
// end calls that for each item, in no fixed order. The team is the threads that share the item: on a GPU a
// thread, a group, a warp or a block, as the step's base class asks, and on the CPU always Solo. All of a
// team's threads must reach each of its sums together. Floats are summed in a fixed order.
#pragma once

#include "math/common.hpp"

namespace cudasift::math::steps {

// A group is a part of a warp, for items with only a few dozen loads to share.
enum class TeamKind { kThread, kGroup, kWarp, kBlock };

// `kItemsATask` is how many items a CPU thread takes at once, or kOneThread.
template <TeamKind kKind, int kItemsATask>
struct StepOf {
  static constexpr TeamKind kTeam = kKind;
  static constexpr int kGrain = kItemsATask;
  static constexpr bool kVectorised = false;
  // Of a GPU's thread, where the compiler's own choice is slower.
  static constexpr int kMaxRegisters = 0;
};

// The same, for a step whose loops are worth compiling for each of the CPU's instruction sets.
template <TeamKind kKind, int kItemsATask>
struct VectorisedStepOf : StepOf<kKind, kItemsATask> {
  static constexpr bool kVectorised = true;
};

// For steps that are too light to share out, and for those that use FetchAndIncrement or LowerTo.
inline constexpr int kOneThread = 1 << 30;

struct Solo {
  static constexpr int kSize = 1;

  [[nodiscard]] CUDASIFT_HD int Rank() const { return 0; }
  CUDASIFT_HD void Sync() const {}

  template <class T>
  [[nodiscard]] CUDASIFT_HD T Sum(T value) const {
    return value;
  }

  [[nodiscard]] CUDASIFT_HD float Min(float value) const { return value; }

  // Only blocks have this.
  [[nodiscard]] CUDASIFT_HD int ExclusiveSum(int /*value*/) const { return 0; }

  // Only groups and warps have the rest.
  [[nodiscard]] CUDASIFT_HD int Max(int value) const { return value; }

  // Gives the threads that want one the next places in a list of `count`, in their order, and counts them.
  CUDASIFT_HD int Append(bool wants, int& count) const {
    count += wants ? 1 : 0;
    return count - 1;
  }

  // Memory that the team shares, which here is the caller's own.
  template <class T>
  [[nodiscard]] CUDASIFT_HD T& Shared(T& own) const {
    return own;
  }
};

CUDASIFT_HD int FetchAndIncrement(int* counter) {
#ifdef __CUDA_ARCH__
  return atomicAdd(counter, 1);
#else
  return (*counter)++;
#endif
}

CUDASIFT_HD void LowerTo(int* place, int value) {
#ifdef __CUDA_ARCH__
  atomicMin(place, value);
#else
  *place = Min(*place, value);
#endif
}

// Calls work(i) for each index under `count`, on one of the team's threads, and returns when all are done.
template <class Team, class Work>
CUDASIFT_HD void ForEach(int count, const Team& team, const Work& work) {
  for (int i = team.Rank(); i < count; i += Team::kSize) work(i);
  team.Sync();
}

template <class Team, class Test>
CUDASIFT_HD int CountIf(int count, const Team& team, const Test& test) {
  int own = 0;
  for (int i = team.Rank(); i < count; i += Team::kSize) own += test(i) ? 1 : 0;
  return team.Sum(own);
}

// A thread's contiguous share of `count` indices.
struct Share {
  template <class Team>
  CUDASIFT_HD Share(int count, const Team& team)
      : begin(Min(count, team.Rank() * DivideUp(count, Team::kSize))),
        end(Min(count, begin + DivideUp(count, Team::kSize))) {}

  template <class Test>
  [[nodiscard]] CUDASIFT_HD int CountIf(const Test& test) const {
    int count = 0;
    for (int i = begin; i < end; ++i) count += test(i) ? 1 : 0;
    return count;
  }

  int begin;
  int end;
};

}  // namespace cudasift::math::steps

namespace cudasift {
namespace steps = math::steps;
}
