// A parallel for loop, whose iterations are scheduled dynamically.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace cudasift::cpu {

// Calls work(index, worker) once for each index under `count`, in no fixed order. Calls that overlap in time
// have different workers, all under min(threads, count); the caller is worker 0. After an exception no more
// calls start, and it is rethrown here.
template <class Work>
void ParallelFor(int threads, int count, Work&& work) {
  std::atomic<int> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;
  const auto drain = [&](int worker) noexcept {
    try {
      for (int index = next++; index < count && !failed; index = next++) work(index, worker);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };

  std::vector<std::thread> others;
  for (int worker = 1; worker < std::min(threads, count); ++worker) {
    try {
      others.emplace_back(drain, worker);
    } catch (const std::exception&) {
      break;  // the threads that did start share all the work
    }
  }
  drain(0);
  for (std::thread& thread : others) thread.join();
  if (failure) std::rethrow_exception(failure);
}

// The same for work(begin, end, worker), over ranges of `length` indices; the last may be shorter.
template <class Work>
void ParallelRanges(int threads, int count, int length, Work&& work) {
  ParallelFor(threads, (count + length - 1) / length, [&](int range, int worker) {
    work(range * length, std::min(count, (range + 1) * length), worker);
  });
}

}  // namespace cudasift::cpu
