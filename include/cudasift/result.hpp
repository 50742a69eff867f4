// What Features, Matches and Geometry have in common.
#pragma once

#include <memory>
#include <utility>

#include "cudasift/cudasift_version.h"
#include "cudasift/device.hpp"

namespace cudasift {

namespace detail {
class Table;
struct Access;
}  // namespace detail

// A shared handle to values that only a replay changes (see Extractor::SetStream). Copies are cheap, any
// thread may read one, and it may outlive what made it. The GPU may still be computing the values: whatever
// reads them on the host waits first, and the library's own calls queue behind them without a wait. Pointers
// are valid while a handle lives. When the last one goes, the memory returns to its maker for the next call.
class CUDASIFT_API Result {
 public:
  // Empty, and on the CPU.
  Result() = default;

  // Where the values are.
  [[nodiscard]] Device GetDevice() const;

  // Returns once the values are computed. It does not copy them to the host.
  void Wait() const;

  // Makes later work on a stream of the same GPU wait for the values. The host does not wait.
  void OrderBefore(Stream stream) const;

 protected:
  [[nodiscard]] const detail::Table& Values() const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::Table> table_;
};

}  // namespace cudasift
