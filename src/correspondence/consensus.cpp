// Matcher::MatchByConsensus.
#include "correspondence/correspondences.hpp"
#include "host/columns.hpp"
#include "host/matcher_state.hpp"
#include "host/validate.hpp"

namespace cudasift {

struct detail::Consensus {
  explicit Consensus(Device device) : runner(MakeRunner(device)), correspondences(*runner), pool(device) {}

  std::unique_ptr<StepRunner> runner;
  Correspondences correspondences;
  TablePool pool;  // its own, since the host polls for the counts of the matcher's other tables
};

Matches Matcher::MatchByConsensus(const Features& a, const Features& b, const ConsensusOptions& options) {
  detail::RequireRange("growth_rounds", options.growth_rounds, 0, 8);
  detail::RequireZeros("ConsensusOptions", options.reserved);
  const std::shared_ptr<detail::Table> first = state_->Local(a);
  const std::shared_ptr<detail::Table> second = state_->Local(b);
  const math::FeatureArrays in_a = detail::FeatureArraysOf(*first, first->MaxRows());
  const math::FeatureArrays in_b = detail::FeatureArraysOf(*second, second->MaxRows());
  std::shared_ptr<detail::Consensus> of_graph;  // a replay may run beside the matcher's later calls
  auto& consensus = gpu::IsCaptured(state_->device, GetStream()) ? of_graph : state_->consensus;
  if (!consensus) consensus = std::make_shared<detail::Consensus>(state_->device);
  auto& [runner, correspondences, pool] = *consensus;
  auto table = pool.Acquire(detail::MatchShape(in_a.capacity));
  table->inputs = {first, second};
  runner->SetStream(GetStream());
  try {
    first->OrderBefore(GetStream());
    second->OrderBefore(GetStream());
    correspondences.MatchFeatures(in_a, in_b, options.growth_rounds);
    correspondences.Write(detail::MatchArraysOf(*table));
    runner->MarkWritten(*table);
  } catch (...) {
    runner->Drain();  // the tables are about to be released
    throw;
  }
  return detail::Access::Wrap<Matches>(std::move(table));
}

}  // namespace cudasift
