// SimilarityIndex. The device scores one block of the N x N pairs at a time, and the host keeps each image's
// top-K, so the whole table never exists.
#include "cudasift/similarity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cudasift/limits.hpp"
#include "host/signature_store.hpp"
#include "host/validate.hpp"
#include "math/signature.hpp"

namespace cudasift {
namespace {

using detail::SlotRange;

static_assert(kSignatureSize == math::kSignatureFeatures);

// Large features survive a change of view best, and early ones are the strongest. The place in the list
// stands in for the rank, which a COLMAP database does not keep: on photos the rank falls about as
// place^-0.375, so this is close to the order of rank x scale^1.5.
std::vector<int> SignatureRows(const Features& features) {
  if (!features.HasDescriptors() && features.Size() > 0)
    detail::Reject("features without byte descriptors cannot be compared");
  std::vector<int> rows(features.Size());
  std::iota(rows.begin(), rows.end(), 0);
  if (rows.size() <= kSignatureSize) return rows;
  const Keypoint* keypoints = features.Keypoints();
  std::vector<double> merits(rows.size());
  for (const int row : rows) {
    const double scale = std::isnan(keypoints[row].scale) ? 0 : keypoints[row].scale;
    merits[row] = scale * scale * scale * scale / (row + 32);
  }
  std::nth_element(rows.begin(), rows.begin() + kSignatureSize, rows.end(),
                   [&](int a, int b) { return merits[a] > merits[b] || (merits[a] == merits[b] && a < b); });
  rows.resize(kSignatureSize);
  std::sort(rows.begin(), rows.end());
  return rows;
}

template <class T>
std::vector<T> Gathered(const T* values, std::ptrdiff_t row_length, const std::vector<int>& rows) {
  std::vector<T> gathered;
  gathered.reserve(rows.size() * row_length);
  for (const int row : rows)
    gathered.insert(gathered.end(), values + row * row_length, values + (row + 1) * row_length);
  return gathered;
}

bool Precedes(const Similar& a, const Similar& b) {
  return a.score > b.score || (a.score == b.score && a.index < b.index);
}

// The best `count` for each of some images, as heaps with the worst on top.
class TopLists {
 public:
  TopLists(std::size_t images, int count) : lists_(images), count_(count) {
    detail::RequireRange("count", count, 1, INT32_MAX);
    detail::RequireCount("count", count, kMaxSimilar);
  }

  void Offer(int image, int other, std::uint32_t votes) {
    if (votes == 0) return;
    const Similar offered{other, static_cast<float>(votes) / math::kVoteUnit};
    SimilarList& list = lists_[image];
    if (list.size() == count_) {
      if (!Precedes(offered, list.front())) return;
      std::pop_heap(list.begin(), list.end(), Precedes);
      list.pop_back();
    }
    list.push_back(offered);
    std::push_heap(list.begin(), list.end(), Precedes);
  }

  std::vector<SimilarList> Finish() {
    for (SimilarList& list : lists_) std::sort_heap(list.begin(), list.end(), Precedes);
    return std::move(lists_);
  }

 private:
  std::vector<SimilarList> lists_;
  std::size_t count_;
};

}  // namespace

Features Signature(const Features& features) {
  const std::vector<int> rows = SignatureRows(features);
  return {Device::Cpu(), static_cast<int>(rows.size()), Gathered(features.Keypoints(), 1, rows).data(),
          Gathered(features.Descriptors(), kDescriptorSize, rows).data()};
}

// The first block of slots is for queries, and the stored images follow.
struct SimilarityIndex::State {
  explicit State(Device where)
      : device(where),
        store(where.IsGpu() ? gpu::MakeSignatureStore(where) : detail::MakeCpuSignatureStore(where)),
        block(store->BlockSize()) {}

  void Put(int slot, const Features& features) const {
    const std::vector<int> rows = SignatureRows(features);
    store->Put(slot, Gathered(features.Descriptors(), kDescriptorSize, rows).data(),
               static_cast<int>(rows.size()));
  }

  // The stored images' slots, cut into blocks, and before the image `cut`.
  [[nodiscard]] std::vector<SlotRange> Ranges(int cut) const {
    std::vector<SlotRange> ranges;
    for (int begin = 0, end = 0; begin < size; begin = end) {
      end = std::min(math::RoundUp(begin + 1, block), begin < cut ? cut : size);
      ranges.push_back({block + begin, block + end});
    }
    return ranges;
  }

  // Calls visit(slot of a, slot of b, votes) for each pair. If the ranges are the same, b's is the lower.
  template <class Visit>
  void ForEachPair(SlotRange a, SlotRange b, const Visit& visit) {
    const bool same = a.begin == b.begin;
    store->CountVotes(a, b, forward);
    if (!same) store->CountVotes(b, a, backward);
    const std::vector<std::uint32_t>& back = same ? forward : backward;
    for (int i = 0; i < a.Size(); ++i) {
      for (int j = 0; j < (same ? i : b.Size()); ++j)
        visit(a.begin + i, b.begin + j, forward[i * b.Size() + j] + back[j * a.Size() + i]);
    }
  }

  Device device;
  std::unique_ptr<detail::SignatureStore> store;
  int block;
  int size = 0;
  std::vector<std::uint32_t> forward;
  std::vector<std::uint32_t> backward;
};

SimilarityIndex::SimilarityIndex(Device device) : state_(std::make_unique<State>(device)) {}
SimilarityIndex::SimilarityIndex(SimilarityIndex&&) noexcept = default;
SimilarityIndex& SimilarityIndex::operator=(SimilarityIndex&&) noexcept = default;
SimilarityIndex::~SimilarityIndex() = default;

int SimilarityIndex::Add(const Features& features) {
  detail::RequireCount("the number of images in an index", state_->size + 1, kMaxIndexed);
  state_->Put(state_->block + state_->size, features);
  return state_->size++;
}

std::vector<SimilarList> SimilarityIndex::MostSimilar(int count, int first, const Progress& progress) {
  detail::RequireRange("first", first, 0, Size());
  TopLists top(Size() - first, count);
  const int block = state_->block;
  const std::vector<SlotRange> ranges = state_->Ranges(first);
  const double all = std::pow(Size(), 2) - std::pow(first, 2);
  double done = 0;
  for (const SlotRange& later : ranges) {
    for (const SlotRange& earlier : ranges) {
      if (later.begin < block + first || earlier.begin > later.begin) break;
      state_->ForEachPair(later, earlier, [&](int a, int b, std::uint32_t votes) {
        top.Offer(a - block - first, b - block, votes);
        if (b - block >= first) top.Offer(b - block - first, a - block, votes);
      });
      done += (earlier.begin == later.begin ? 1 : 2) * later.Size() * earlier.Size();
      if (progress) progress(done / all);
    }
  }
  return top.Finish();
}

SimilarList SimilarityIndex::Query(const Features& features, int count) {
  return Query(std::vector{features}, count).front();
}

std::vector<SimilarList> SimilarityIndex::Query(const std::vector<Features>& images, int count,
                                                const Progress& progress) {
  detail::RequireCount("the number of queries", static_cast<std::ptrdiff_t>(images.size()), kMaxIndexed);
  TopLists top(images.size(), count);
  const int block = state_->block;
  const int total = static_cast<int>(images.size());
  double done = 0;
  for (int first = 0; first < total; first += block) {
    const SlotRange queries{0, std::min(block, total - first)};
    for (int slot = 0; slot < queries.end; ++slot) state_->Put(slot, images[first + slot]);
    for (const SlotRange& stored : state_->Ranges(0)) {
      state_->ForEachPair(queries, stored,
                          [&](int a, int b, std::uint32_t votes) { top.Offer(first + a, b - block, votes); });
      done += queries.Size() * stored.Size();
      if (progress) progress(done / total / Size());
    }
  }
  return top.Finish();
}

int SimilarityIndex::Size() const { return state_->size; }
Device SimilarityIndex::GetDevice() const { return state_->device; }

}  // namespace cudasift
