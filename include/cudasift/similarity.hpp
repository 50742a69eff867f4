// Image retrieval without a vocabulary: which images of a collection show the same things.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "cudasift/device.hpp"
#include "cudasift/features.hpp"

namespace cudasift {

inline constexpr int kSignatureSize = 512;

// The features that stand for an image in a SimilarityIndex, on the CPU: the kSignatureSize that are earliest
// and largest. A signature is its own signature, so it can be stored or sent in the features' place.
CUDASIFT_API Features Signature(const Features& features);

struct Similar {
  std::int32_t index = 0;  // of a stored image
  // Over 0. It sums, over the matches of the two signatures, how far each passes a ratio test. It depends on
  // the two images alone, and not on their order or the device, so lists from several indexes can be merged.
  float score = 0;
};

// The highest score first, and among equals the lowest index. Images with a score of 0 are left out.
using SimilarList = std::vector<Similar>;

// Holds the signatures of up to kMaxIndexed images on its device, at 68 kB each, and compares them by brute
// force. One thread uses it at a time. Every call waits for its work.
class CUDASIFT_API SimilarityIndex {
 public:
  // Is told the share of the work that is done, many times a second on a GPU. What it throws ends the call.
  using Progress = std::function<void(double)>;

  explicit SimilarityIndex(Device device = Device::Auto());
  SimilarityIndex(SimilarityIndex&&) noexcept;
  SimilarityIndex& operator=(SimilarityIndex&&) noexcept;
  ~SimilarityIndex();

  // Stores an image, and returns its index: 0, 1, 2, ... The features may be on any device, or empty.
  int Add(const Features& features);
  [[nodiscard]] int Size() const;

  // For each stored image from `first` on, the `count` most similar of all the others. `count` is 1 to
  // kMaxSimilar. The time is quadratic, and the memory linear.
  std::vector<SimilarList> MostSimilar(int count, int first = 0, const Progress& progress = {});

  // The same for images that are not stored.
  SimilarList Query(const Features& features, int count);
  std::vector<SimilarList> Query(const std::vector<Features>& images, int count,
                                 const Progress& progress = {});

  [[nodiscard]] Device GetDevice() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cudasift
