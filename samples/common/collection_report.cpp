#include "common/collection_report.hpp"

#include <algorithm>
#include <cstdio>
#include <memory>
#include <optional>

#include "common/progress.hpp"

namespace samples {
namespace {

class Printer {
 public:
  void Show(const std::string& stage, std::size_t done, std::size_t total) {
    if (stage != stage_ || total != total_ || done < done_) {
      progress_.emplace(stage, total);
      stage_ = stage;
      total_ = total;
      done_ = 0;
    }
    progress_->Advance(done - done_);
    done_ = done;
  }

  void Note(const std::string& line) { progress_ ? progress_->Note(line) : PrintNote(line); }

 private:
  std::optional<Progress> progress_;
  std::string stage_;
  std::size_t done_ = 0;
  std::size_t total_ = 0;
};

void PrintGroups(const cudasift::CollectionSummary& summary) {
  constexpr std::size_t kMostSizes = 10;
  if (summary.groups.empty() && summary.unmatched.empty()) return;
  std::printf("groups: %zu", summary.groups.size());
  for (std::size_t i = 0; i < std::min(summary.groups.size(), kMostSizes); ++i)
    std::printf("%s%zu", i == 0 ? ", of " : ", ", summary.groups[i]);
  if (summary.groups.size() > kMostSizes) std::printf(", ...");
  std::printf("%s\n", summary.groups.empty() ? "" : " photos");
  for (const std::string& name : summary.unmatched) std::printf("matched nothing: %s\n", name.c_str());
}

}  // namespace

cudasift::CollectionCallbacks PrintingCallbacks() {
  const auto printer = std::make_shared<Printer>();
  cudasift::CollectionCallbacks callbacks;
  callbacks.progress = [=](const std::string& stage, std::size_t done, std::size_t total) {
    printer->Show(stage, done, total);
  };
  callbacks.skipped = [=](const std::string& /*name*/, const std::string& message) {
    printer->Note("Skipped " + message);
  };
  callbacks.note = [=](const std::string& line) { printer->Note(line); };
  return callbacks;
}

void PrintSummary(const cudasift::CollectionSummary& summary) {
  std::printf("device: %s\n", summary.devices.c_str());
  std::printf("photos: %zu added in %.1f s, %zu there already, %zu skipped\n", summary.photos_added,
              summary.photo_seconds, summary.photos_kept, summary.skipped.size());
  std::printf("pairs: %zu matched in %.1f s, %zu of them verified, %zu there already\n", summary.pairs_added,
              summary.pair_seconds, summary.pairs_verified, summary.pairs_kept);
  PrintGroups(summary);
}

}  // namespace samples
