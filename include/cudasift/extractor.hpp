// Finds and describes features.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "cudasift/device.hpp"
#include "cudasift/features.hpp"
#include "cudasift/image.hpp"
#include "cudasift/options.hpp"

namespace cudasift {

// What Extractor::Describe does with the angle and shape of the caller's keypoints.
enum class Frames { kKeep = 0, kEstimate = 1 };

struct StageTime {
  std::string name;
  double microseconds = 0;
};

// Owns its scratch memory, CUDA graphs and stream. One thread uses it at a time, and extractors share
// nothing. After the first call at a size it allocates only while the caller keeps more results than before.
// The same image, options, build and GPU model give the same bytes. After an Error it still works.
class CUDASIFT_API Extractor {
 public:
  explicit Extractor(const Options& options = {}, Device device = Device::Auto());
  Extractor(Extractor&&) noexcept;
  Extractor& operator=(Extractor&&) noexcept;
  ~Extractor();

  // Returns when the features are computed. An image too small for any has none.
  Features Extract(const ImageView& image);

  // A batch, of any sizes. Consecutive images of one size and format share their kernel launches. Each image
  // gets the bytes that it gets alone.
  std::vector<Features> Extract(const std::vector<ImageView>& images);

  // As Extract, but a GPU only queues the work. Keep the pixels unchanged until the features are computed.
  Features ExtractAsync(const ImageView& image);
  std::vector<Features> ExtractAsync(const std::vector<ImageView>& images);

  // Describes the caller's keypoints, from host memory: all of them, in their order, whatever max_features
  // and the mask. Each must be finite, with a positive scale. Where a patch is flat, the descriptor is all 0.
  Features Describe(const ImageView& image, const Keypoint* keypoints, int count,
                    Frames frames = Frames::kKeep);

  // Extracts with the stages one after another, and times each. Their sum is more than Extract takes.
  std::vector<StageTime> Profile(const ImageView& image);

  // Queues later work on the caller's stream of the same GPU, after what is queued so far. The stream must
  // live until the last call, SetStream included; the destructor leaves it alone. The CPU ignores it.
  //
  // That stream may be captured into a CUDA graph, in any mode. Extract and ExtractAsync then add their work
  // to the graph, for pixels in GPU or pinned memory, which each replay reads again at the same address. Such
  // a call gets scratch memory of its own. The graph keeps that, the call's results and the results that it
  // reads, so the extractor may be used or dropped at will. Each replay writes the results again: a read on
  // the host waits for the replay that was launched last, and its pointers show that replay until the next.
  // Before the first replay, a result serves only captured work and gives its device pointers; anything else
  // throws. What cannot be captured throws kInvalidArgument and leaves the capture valid: pageable pixels,
  // Describe and Profile. The memory of a destroyed graph is freed by the next call of any extractor or
  // matcher.
  void SetStream(Stream stream);
  [[nodiscard]] Stream GetStream() const;

  [[nodiscard]] Device GetDevice() const;
  [[nodiscard]] const Options& GetOptions() const;

  // The scratch memory that it holds on its device, without the results.
  [[nodiscard]] std::size_t ScratchBytes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cudasift
