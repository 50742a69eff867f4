// Stands in for host/gpu in a build without CUDA.
#include "cudasift/error.hpp"
#include "host/backend.hpp"
#include "host/intake.hpp"
#include "host/signature_store.hpp"

namespace cudasift::gpu {
namespace {

constexpr const char* kReason = "cudasift was built without CUDA";

[[noreturn]] void Refuse() { throw Error(ErrorCode::kNoDevice, kReason); }

}  // namespace

int Count() { return 0; }
std::string WhyUnusable(int /*index*/) { return kReason; }
DeviceInfo Query(int /*index*/) { Refuse(); }
std::size_t FreeBytes(int /*index*/) { Refuse(); }
Stream ThreadStream() { return nullptr; }
bool IsCaptured(Device /*device*/, Stream /*stream*/) { return false; }
void RefuseCapture(Device /*device*/, Stream /*stream*/, const char* /*what*/) {}
void FetchRows(Device /*device*/, Stream /*stream*/, const void* /*first*/, std::size_t /*stride*/,
               std::size_t /*row_bytes*/, std::size_t /*rows*/, void* /*to*/) {
  Refuse();
}

std::unique_ptr<detail::Table> MakeTable(Device /*device*/, const detail::TableShape& /*shape*/) { Refuse(); }
std::vector<std::shared_ptr<detail::Table>> MakeSlices(detail::TablePool& /*pool*/, Device /*device*/,
                                                       const std::vector<detail::TableShape>& /*shapes*/) {
  Refuse();
}
std::vector<std::shared_ptr<detail::Table>> MakeFullSlices(
    Device /*device*/, const std::vector<detail::TableShape>& /*shapes*/,
    const std::vector<detail::ColumnSources>& /*sources*/) {
  Refuse();
}
void ComputeNorms(detail::Table& /*features*/, Stream /*stream*/) { Refuse(); }
std::unique_ptr<detail::Intake> MakeIntake(Device /*device*/) { Refuse(); }
std::unique_ptr<detail::MatchBackend> MakeMatcher(Device /*device*/) { Refuse(); }
std::unique_ptr<detail::SignatureStore> MakeSignatureStore(Device /*device*/) { Refuse(); }
std::unique_ptr<detail::ExtractBackend> MakeExtractor(const math::Recipe& /*recipe*/, Device /*device*/) {
  Refuse();
}

}  // namespace cudasift::gpu
