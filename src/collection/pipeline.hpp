// Work on many threads whose results arrive in order, through a bounded queue.
#pragma once

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace cudasift::collection {

// The cores that this process may use.
inline int CoreCount() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

// Calls make(0) to make(count - 1) on its own threads, at most `ahead` results, or two a thread, ahead of
// Next(). With 0 for `threads` there is one for each core.
template <class Result>
class Pipeline {
 public:
  Pipeline(std::size_t count, int threads, std::function<Result(std::size_t)> make, std::size_t ahead = 0)
      : make_(std::move(make)), count_(count) {
    const std::size_t workers = threads > 0 ? threads : CoreCount();
    most_waiting_ = std::max(ahead, 2 * workers);
    try {
      while (workers_.size() < std::min(workers, count)) workers_.emplace_back([this] { Work(); });
    } catch (...) {
      Stop();
      throw;
    }
  }
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline() { Stop(); }

  // Whether Next would return without a wait.
  bool HasNext() {
    const std::lock_guard lock(mutex_);
    return !waiting_.empty() &&
           waiting_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  // What the next call returned, or throws what it threw.
  Result Next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !waiting_.empty(); });
    std::future<Result> result = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    changed_.notify_all();
    return result.get();
  }

 private:
  void Work() {
    for (;;) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return started_ == count_ || waiting_.size() < most_waiting_; });
      if (started_ == count_) return;
      std::packaged_task<Result()> task([this, index = started_++] { return make_(index); });
      waiting_.push_back(task.get_future());
      lock.unlock();
      changed_.notify_all();
      task();
    }
  }

  void Stop() {
    {
      const std::lock_guard lock(mutex_);
      started_ = count_;
    }
    changed_.notify_all();
    for (std::thread& worker : workers_) worker.join();
  }

  std::function<Result(std::size_t)> make_;
  std::size_t count_;
  std::size_t most_waiting_ = 0;
  std::size_t started_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::future<Result>> waiting_;
  std::vector<std::thread> workers_;
};

}  // namespace cudasift::collection
