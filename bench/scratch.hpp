// What the cases that make a database share.
#pragma once

#include <unistd.h>

#include "collection/files.hpp"
#include "cudasift/collection.hpp"
#include "harness.hpp"

namespace bench {

// A temporary folder, which goes with it.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    collection::fs::remove_all(folder_, ignored);
  }

  [[nodiscard]] const collection::fs::path& Folder() const { return folder_; }

 private:
  collection::fs::path folder_ =
      collection::fs::temp_directory_path() / ("sift_bench." + std::to_string(getpid()));
};

// sift_colmap's defaults, on the benchmark's device.
inline cudasift::CollectionOptions CollectionOptionsOf(const Bench& bench) {
  cudasift::CollectionOptions options;
  options.device = bench.device.IsGpu() ? std::to_string(bench.device.Index()) : "cpu";
  options.threads = bench.threads;
  return options;
}

}  // namespace bench
