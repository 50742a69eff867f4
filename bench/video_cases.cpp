// 1080p frames that come from the host, and whose features go back to it.
#include "cases.hpp"

namespace bench {
namespace {

using cudasift::Features;

// Two frames are in flight on one extractor: the next is queued before the last one's features are read.
Row TimeVideo(const Bench& bench, const std::vector<Placed>& frames) {
  cudasift::Extractor extractor({}, bench.device);
  Features last = extractor.ExtractAsync(frames.back().view);
  const auto play = [&] {
    for (const Placed& frame : frames) {
      Features next = extractor.ExtractAsync(frame.view);
      Require(last.Keypoints() && last.Descriptors(), "there are features");
      last = std::move(next);
    }
  };
  Row row = bench.Time(play, static_cast<int>(frames.size()));
  row.count = Checked(last, extractor, frames.back().view);
  return row;
}

Row TimeUpload(const Bench& bench, const std::vector<Placed>& frames) {
  const cudasift::ImageView& first = frames.front().view;
  const auto upload = gpu::BareUpload(static_cast<std::size_t>(first.width) * first.height);
  std::size_t turn = 0;
  return bench.Time([&] { upload(frames[turn++ % frames.size()].view.data); });
}

}  // namespace

std::vector<Case> VideoCases() {
  const auto one = [](const std::string& name, Row (*time)(const Bench&, const std::vector<Placed>&),
                      Placer place) {
    return Case{
        name, [=](Bench& bench) { return time(bench, Clip(bench.frames.Get("1080p"), bench.device, place)); },
        Runs::kOnGpu};
  };
  return {one("upload/pinned", TimeUpload, Pinned), one("video/pinned", TimeVideo, Pinned),
          one("upload/pageable", TimeUpload, Pageable), one("video/pageable", TimeVideo, Pageable)};
}

}  // namespace bench
