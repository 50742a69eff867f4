// What a Matcher owns. Its member functions are spread over several files, a job each.
#pragma once

#include <memory>

#include "cudasift/matcher.hpp"
#include "host/backend.hpp"

namespace cudasift {

namespace detail {
struct Consensus;
}

struct Matcher::State {
  explicit State(Device where)
      : device(where),
        backend(where.IsGpu() ? gpu::MakeMatcher(where) : detail::MakeCpuMatcher(where)),
        pool(where) {}

  // The features on this device. Rejects those that cannot be matched.
  [[nodiscard]] std::shared_ptr<detail::Table> Local(const Features& features) const;

  // With room for `each` matches a feature.
  detail::MatchJob NewMatches(const Features& a, const Features& b, int each = 1);

  Device device;
  std::unique_ptr<detail::MatchBackend> backend;
  detail::TablePool pool;
  std::shared_ptr<detail::Consensus> consensus;  // made when it is first needed
};

}  // namespace cudasift
