// A stand-in for the CUDA runtime, for GPUs that we do not have. Its memory is the host's. As late as CUDA
// allows, it makes a copy only when something waits for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace simulation {

struct Gpu {
  std::string name = "a desktop GPU";
  int compute_capability = 86;
  bool integrated = false;
  bool concurrent_managed_access = true;
  std::size_t free_bytes = 1000;
  std::size_t total_bytes = std::size_t{1} << 40U;
};

struct Machine {
  std::vector<Gpu> gpus;
  std::set<int> contexts = {};  // the GPUs that were made current
  int device_synchronisations = 0;
  std::size_t device_bytes = 0;  // allocated so far
  std::size_t pinned_bytes = 0;
  const std::uint8_t* voters = nullptr;           // the descriptors that the last CountVotes was given
  unsigned long long capture = 0;                 // the id of the one that all streams are in; 0 for none
  std::vector<std::shared_ptr<void>> graph = {};  // its user objects
  int* replayed = nullptr;                        // the flag that a replay sets
};

extern Machine machine;

}  // namespace simulation
