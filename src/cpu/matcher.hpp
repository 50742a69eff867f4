// Brute-force matching on the CPU.
#pragma once

#include <memory>

#include "math/arrays.hpp"
#include "math/match_rule.hpp"

namespace cudasift::cpu {

class Matcher {
 public:
  explicit Matcher(int threads);
  ~Matcher();

  // Either set may be empty.
  void Match(const math::FeatureArrays& a, const math::FeatureArrays& b, const math::MatchRule& rule,
             const math::Gate& gate, const math::MatchArrays& out);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cudasift::cpu
