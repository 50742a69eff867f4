#include "host/gpu/match_queue.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "host/carver.hpp"
#include "host/gpu/capture.hpp"

namespace cudasift::gpu {
namespace {

using device::Choice;
using device::Keep;
using device::kLaunchPairs;
using device::NeighbourTable;
using device::PairCounters;
using device::RowBlocks;
using device::Search;
using device::SetOf;

// The mutual check's search is shaped for this share of candidates. More of them only make more blocks.
constexpr int kRowsACandidate = 8;

// Counts vary from pair to pair, so memory grows in steps.
std::size_t Roomy(std::size_t bytes) { return math::RoundUp<std::size_t>(bytes + 1, 1 << 20); }

Keep ForwardKeep(const math::MatchRule& rule) { return rule.ratio > 0 ? Keep::kBestTwo : Keep::kBest; }

// With room for the forward neighbours and the counters.
Choice ChoiceOf(const math::PairArrays& pair, int parts, Carver& carver) {
  Choice choice{SetOf(pair.a).count, SetOf(pair.b).count, {nullptr, pair.a.capacity, parts}, pair.out};
  carver.Take(choice.forward.entries, choice.forward.Count());
  carver.Take(choice.counters, PairCounters::Count(pair.a.capacity));
  return choice;
}

Search ForwardSearch(const math::PairArrays& pair, const math::MatchRule& rule, const Choice& choice) {
  Search search{SetOf(pair.a, rule.metric), SetOf(pair.b, rule.metric), choice.forward};
  search.counters = choice.counters;
  if (rule.metric == Metric::kEuclidean) search.ratio_bound = device::RatioBound(rule.ratio);
  return search;
}

}  // namespace

// Calls `carve` to size the scratch memory, and again if that had to grow.
template <class Carve>
void MatchQueue::Reserve(const Carve& carve) {
  Carver present(scratch_.Data());
  carve(present);
  if (!scratch_.Reserve(Roomy(present.Used()))) return;
  Carver moved(scratch_.Data());
  carve(moved);
}

void MatchQueue::Match(const math::PairArrays* pairs, int count, const math::MatchRule& rule,
                       cudaStream_t stream) {
  if (count == 1 && rule.mutual && !rule.two_way_ratio) {
    MatchInOnePass(*pairs, rule, stream);
    return;
  }
  int blocks = 0;
  int max_a = 0;
  int max_b = 0;
  for (int i = 0; i < count; ++i) {
    blocks += RowBlocks(pairs[i].a.capacity);
    max_a = std::max(max_a, pairs[i].a.capacity);
    max_b = std::max(max_b, pairs[i].b.capacity);
  }
  const int parts = NeighbourTable::BestParts(blocks, max_b, hardware_);
  const int back_parts = NeighbourTable::BestParts(math::DivideUp(blocks, kRowsACandidate), max_a, hardware_);
  std::array<Choice, kLaunchPairs> choices{};
  Reserve([&](Carver& carver) {
    for (int i = 0; i < count; ++i) {
      const int rows = pairs[i].a.capacity;
      Choice& choice = choices.at(i) = ChoiceOf(pairs[i], parts, carver);
      if (!rule.mutual) continue;
      choice.backward = {nullptr, rows, back_parts};
      carver.Take(choice.backward.entries, choice.backward.Count());
      carver.Take(choice.picks, rows);
      carver.Take(choice.slots, rows);
    }
  });

  std::array<Search, kLaunchPairs> searches{};
  for (int i = 0; i < count; ++i) searches.at(i) = ForwardSearch(pairs[i], rule, choices.at(i));
  FindNeighbours(searches.data(), count, ForwardKeep(rule), hardware_).Launch(stream);
  if (rule.mutual) {
    ListCandidates(choices.data(), count, rule).Launch(stream, hardware_.starts_early);
    for (int i = 0; i < count; ++i) {
      Search& search = searches.at(i);
      std::swap(search.rows, search.columns);
      search.found = choices.at(i).backward;
      search.picks = choices.at(i).picks;
      search.counters = nullptr;
      search.rows.count = &choices.at(i).counters->candidates;
    }
    FindNeighbours(searches.data(), count, rule.two_way_ratio ? Keep::kBestTwo : Keep::kBest, hardware_)
        .Launch(stream, hardware_.starts_early);
  }
  ChooseMatches(choices.data(), count, rule).Launch(stream, hardware_.starts_early);
}

// They count as used until the choice is queued, so a call that fails in between does no harm.
void MatchQueue::LendBlankWords(int count, Choice& choice, cudaStream_t stream) {
  const bool were_blank = std::exchange(words_are_blank_, false);
  if (words_.Reserve(Roomy(count * sizeof *choice.blank)) || !were_blank)
    Capture(stream).Initialise(words_.Data(), 0xff, words_.Bytes());
  choice.blank = reinterpret_cast<unsigned long long*>(words_.Data());
  choice.blank_count = count;
}

void MatchQueue::MatchInOnePass(const math::PairArrays& pair, const math::MatchRule& rule,
                                cudaStream_t stream) {
  const int parts = NeighbourTable::BestParts(RowBlocks(pair.a.capacity), pair.b.capacity, hardware_);
  Choice choice{};
  Reserve([&](Carver& carver) { choice = ChoiceOf(pair, parts, carver); });
  LendBlankWords(pair.b.capacity, choice, stream);
  choice.nearest_rows = choice.blank;
  FindMutualNeighbours(ForwardSearch(pair, rule, choice), choice.blank, hardware_).Launch(stream);
  ChooseMatches(&choice, 1, rule).Launch(stream, hardware_.starts_early);
  words_are_blank_ = true;
}

void MatchQueue::MatchGuided(const math::PairArrays& pair, const math::MatchRule& rule,
                             const math::SearchRegion& region, cudaStream_t stream) {
  using device::GridSearch;
  GridSearch search{pair.a, pair.b, region, rule, GridSearch::Side(pair.b.capacity)};
  const std::size_t coordinates = region.predicted_xy == nullptr ? 0 : std::size_t{2} * pair.a.capacity;
  float* predicted = nullptr;
  Choice choice{};
  Reserve([&](Carver& carver) {
    choice = ChoiceOf(pair, 1, carver);
    carver.Take(search.backward, pair.b.capacity);
    carver.Take(search.chained, pair.b.capacity);
    carver.Take(search.predictions, pair.a.capacity);
    carver.Take(search.grid, 1);
    carver.Take(predicted, coordinates);
  });
  LendBlankWords(math::DivideUp(search.side * search.side, 2), choice, stream);
  search.heads = reinterpret_cast<int*>(choice.blank);
  search.forward = choice.forward.entries;
  search.counters = choice.counters;
  choice.backward = {search.backward, pair.b.capacity, 1};
  if (coordinates > 0) {
    CUDASIFT_CHECK(cudaMemcpyAsync(predicted, region.predicted_xy, coordinates * sizeof(float),
                                   cudaMemcpyDefault, stream));
    CUDASIFT_CHECK(cudaEventRecord(copied_.get(), stream));
    search.region.predicted_xy = predicted;
  }
  FillGrid(search).Launch(stream);
  SearchGrid(search).Launch(stream, hardware_.starts_early);
  ChooseMatches(&choice, 1, rule).Launch(stream, hardware_.starts_early);
  words_are_blank_ = true;
  if (coordinates > 0) CUDASIFT_CHECK(cudaEventSynchronize(copied_.get()));
}

void MatchQueue::MatchKnn(const math::PairArrays& pair, int k, cudaStream_t stream) {
  Search search = Search::Between(pair.a, pair.b, hardware_);
  math::Neighbours* floors = nullptr;
  Reserve([&](Carver& carver) {
    carver.Take(search.found.entries, search.found.Count());
    carver.Take(search.counters, PairCounters::Count(pair.a.capacity));
    carver.Take(floors, pair.a.capacity);
  });
  search.floors = floors;
  for (int rank = 0; rank < k; ++rank) {
    FindNeighbours(&search, 1, rank == 0 ? Keep::kBest : Keep::kNext, hardware_)
        .Launch(stream, rank > 0 && hardware_.starts_early);
    AppendNeighbours(search, floors, rank, k, pair.out).Launch(stream, hardware_.starts_early);
  }
}

}  // namespace cudasift::gpu
