// The host's side of the GPU back end, on kinds of GPU that only the simulation has.
#include <algorithm>
#include <catch2/catch.hpp>

#include "collection/devices.hpp"
#include "cudasift/resources.hpp"
#include "host/columns.hpp"
#include "host/gpu/table.hpp"
#include "host/signature_store.hpp"
#include "host/system.hpp"
#include "math/signature.hpp"
#include "simulated_gpu/simulation.hpp"

using namespace cudasift;
using Catch::Contains;
using simulation::machine;

namespace {

simulation::Gpu Pascal() { return {"GTX 1080", 61}; }

// The indices of --device all, and then its notes.
std::string All() {
  std::string indices;
  std::string notes;
  for (const Device device : collection::ChooseDevices("all", 1, [&](const auto& line) { notes += line; }))
    indices += std::to_string(device.Index()) + " ";
  return indices + notes;
}

}  // namespace

TEST_CASE("A GPU before Turing is passed over, and gets no context") {
  machine = {{Pascal(), {"T4", 75}, {"V100", 70}, {"RTX 5090", 120}}};
  CHECK(Device::Auto().Index() == 1);
  CHECK(WhyNoGpu().empty());
  CHECK_THAT(All(), Contains("1 3 GPU 0 cannot be used: GTX 1080") && Contains("GPU 2 cannot be used: V100"));
  CHECK_THROWS_WITH(Device::Gpu(0), Contains("compute capability 6.1"));
  CHECK(machine.contexts == std::set{1, 3});
}

TEST_CASE("With only such a GPU the CPU works, and says why") {
  machine = {{Pascal()}};
  CHECK_FALSE(Device::Auto().IsGpu());
  CHECK_THAT(WhyNoGpu(), Contains("GTX 1080") && Contains("Turing"));
  CHECK(All() == "-1 Using the CPU: " + WhyNoGpu());
}

TEST_CASE("An integrated GPU may have the memory that the page cache holds") {
  machine = {{{}}};
  CHECK(FreeGpuMemory(Device::Gpu()) == 1000);
  machine.gpus[0].integrated = true;
  CHECK(FreeGpuMemory(Device::Gpu()) > detail::HostMemoryBytes() / 500);
  CHECK(FreeGpuMemory(Device::Gpu()) < detail::HostMemoryBytes());
  machine.gpus[0].total_bytes = 5000;
  CHECK(FreeGpuMemory(Device::Gpu()) == 5000);
}

TEST_CASE("Without concurrent managed access each read of managed features waits for the whole GPU") {
  const bool concurrent = GENERATE(false, true);
  const Memory memory = GENERATE(Memory::kSplit, Memory::kManaged);
  machine = {{{}}};
  machine.gpus[0].concurrent_managed_access = concurrent;
  gpu::GpuTable table(Device::Gpu(), detail::FeatureShape(1, false, false, memory));
  const Keypoint point{3, 4};
  table.Fill(1, {&point}, nullptr);
  for (int read = 1; read <= 2; ++read) {
    CHECK(table.Host<Keypoint>(detail::kKeypoints)->y == 4);
    CHECK(machine.device_synchronisations == (memory == Memory::kManaged && !concurrent ? read : 0));
  }
}

TEST_CASE("Signatures arrive whole although their copies are made late") {
  constexpr int kBytes = math::kSignatureFeatures * kDescriptorSize;
  machine = {{{}}};
  const auto store = gpu::MakeSignatureStore(Device::Gpu());
  std::vector<std::uint8_t> expected(std::size_t{3} * kBytes);
  for (int slot = 0; slot < 3; ++slot) {
    const int count = math::kSignatureFeatures - 200 * slot;
    const std::vector<std::uint8_t> descriptors(std::size_t{kDescriptorSize} * count, slot + 1);
    store->Put(slot, descriptors.data(), count);
    std::copy(descriptors.begin(), descriptors.end(), expected.begin() + std::ptrdiff_t{slot} * kBytes);
  }
  std::vector<std::uint32_t> votes;
  store->CountVotes({0, 3}, {0, 3}, votes);
  CHECK(std::equal(expected.begin(), expected.end(), machine.voters));
}

TEST_CASE("A packed batch has its rows on both sides, in memory that follows them") {
  constexpr int kPairs = 256;
  machine = {{{}}};
  detail::TablePool pool(Device::Gpu());
  auto tables = pool.AcquireBatch(std::vector(kPairs, detail::MatchShape(8192)));
  for (int i = 0; i < kPairs; ++i) {  // as the kernels would
    tables[i]->Summaries().host->rows = i % 40;
    std::fill_n(tables[i]->Resident<Match>(detail::kPairs), i % 40, Match{i, -i});
    std::fill_n(tables[i]->Resident<float>(detail::kDistances), i % 40, static_cast<float>(i));
  }
  CHECK(pool.LentBytes() > std::size_t{kPairs} * 8192 * 12);

  machine.device_bytes = machine.pinned_bytes = 0;
  tables = detail::Packed(tables);
  CHECK(pool.LentBytes() == 0);
  CHECK(std::max(machine.device_bytes, machine.pinned_bytes) < std::size_t{kPairs} * 1200);
  for (int i = 0; i < kPairs; ++i) {
    const detail::Table& table = *tables[i];
    const int rows = i % 40;
    REQUIRE((table.GetSummary().rows == rows && table.Summaries().resident->rows == rows));
    for (int row = 0; row < rows; ++row) {
      REQUIRE((table.Host<Match>(detail::kPairs)[row].b == -i &&
               table.Resident<Match>(detail::kPairs)[row].a == i));
      REQUIRE(table.Host<float>(detail::kDistances)[row] + table.Resident<float>(detail::kDistances)[row] ==
              2 * i);
    }
  }
}

TEST_CASE("Rows are packed whole, at any alignment") {
  std::vector<std::byte> from(1000);
  for (std::size_t i = 0; i < from.size(); ++i) from[i] = static_cast<std::byte>(1 + i % 251);
  for (std::size_t row_bytes = 1; row_bytes < 200; ++row_bytes) {
    const std::size_t stride = row_bytes + row_bytes % 3;
    const std::size_t start = row_bytes * 7 % 64;
    std::vector<std::byte> expected(from.size());
    std::vector<std::byte> packed(from.size());
    for (std::size_t i = 0; i < 4 * row_bytes; ++i)
      expected[start + i] = from[i / row_bytes * stride + i % row_bytes];
    detail::PackRows(&packed[start], from.data(), stride, row_bytes, 4);
    REQUIRE(packed == expected);
  }
}

TEST_CASE("A captured table belongs to its graph, and the host reads each replay") {
  const bool sliced = GENERATE(false, true);
  machine = {{{}}};
  detail::TablePool pool(Device::Gpu());
  const detail::TableShape shape = detail::MatchShape(10);
  auto table = sliced ? pool.AcquireBatch({shape, shape})[1] : pool.Acquire(shape);
  machine.capture = sliced ? 1 : 2;
  gpu::GpuTable::Of(*table).MarkQueued(nullptr);
  CHECK_THROWS_WITH(table->GetSummary(), Contains("has not run yet"));
  machine.capture = 0;
  CHECK_THROWS_WITH(table->OrderBefore(nullptr), Contains("has not run yet"));

  for (int rows = 3; rows > 0; --rows) {  // as a replay would
    std::fill_n(table->Resident<Match>(detail::kPairs), rows, Match{rows, 7});
    table->Summaries().host->rows = rows;
    *machine.replayed = 1;
    CHECK(table->Host<Match>(detail::kPairs)[0].a == rows);
    CHECK(table->MaxRows() == shape.capacity);
  }

  table.reset();
  gpu::FreeWhatGraphsKept();
  CHECK(pool.LentBytes() > 0);
  machine.graph.clear();
  gpu::FreeWhatGraphsKept();
  CHECK(pool.LentBytes() == 0);
  CHECK_FALSE(pool.Acquire(shape)->InGraph());
  CHECK(machine.device_synchronisations == 0);
}
