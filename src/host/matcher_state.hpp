// What a Matcher owns. Its member functions are spread over several files, a job each.
#pragma once

#include <memory>

#include "cudasift/matcher.hpp"
#include "host/backend.hpp"

namespace cudasift {

struct Matcher::State {
  explicit State(Device where)
      : device(where),
        backend(where.IsGpu() ? gpu::MakeMatcher(where) : detail::MakeCpuMatcher(where)),
        pool(where) {}

  // The features on this device. Rejects those that cannot be matched.
  [[nodiscard]] std::shared_ptr<detail::Table> Local(const Features& features) const;

  Matches Match(const Features& first, const Features& second, const math::MatchRule& rule,
                const math::Gate& gate);

  Device device;
  std::unique_ptr<detail::MatchBackend> backend;
  detail::TablePool pool;
};

}  // namespace cudasift
