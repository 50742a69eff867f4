// What a SimilarityIndex asks of a device.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "cudasift/device.hpp"

namespace cudasift::detail {

// Slots from `begin` up to `end`.
struct SlotRange {
  int begin;
  int end;

  [[nodiscard]] int Size() const { return end - begin; }
};

// Holds signatures in numbered slots.
class SignatureStore {
 public:
  virtual ~SignatureStore() = default;

  // No range may reach across a multiple of this. One CountVotes then takes well under a second.
  [[nodiscard]] virtual int BlockSize() const = 0;

  // Copies `count` descriptors, at most math::kSignatureFeatures, from host memory.
  virtual void Put(int slot, const std::uint8_t* descriptors, int count) = 0;

  // One direction of the scores of math/signature.hpp: a row for each voter, and a column for each candidate.
  virtual void CountVotes(SlotRange voters, SlotRange candidates, std::vector<std::uint32_t>& votes) = 0;
};

std::unique_ptr<SignatureStore> MakeCpuSignatureStore(Device device);

}  // namespace cudasift::detail

namespace cudasift::gpu {

std::unique_ptr<detail::SignatureStore> MakeSignatureStore(Device device);

}  // namespace cudasift::gpu
