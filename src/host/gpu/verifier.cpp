#include "host/gpu/verifier.hpp"

#include "device/ransac.hpp"
#include "host/columns.hpp"
#include "host/gpu/table.hpp"
#include "host/verify.hpp"

namespace cudasift::gpu {

void Verifier::Queue(const detail::VerifyJob& job, const device::Hardware& /*hardware*/,
                     cudaStream_t stream) {
  job.out->inputs[0]->OrderBefore(stream);
  scratch_.Reserve(math::RoundUp<std::size_t>(device::RansacScratchBytes(job.points.capacity), 1 << 20));
  device::LaunchRansac(job.points, job.model, job.options, scratch_.Data(),
                       detail::GeometryArraysOf(*job.out), stream);
  GpuTable::Of(*job.out).MarkQueued(stream);
}

}  // namespace cudasift::gpu
