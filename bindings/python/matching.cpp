// Matchers, matches and geometries.
#include "binding.hpp"

namespace cudasift::python {

void BindMatching(nb::module_& module) {
  using Addresses = std::vector<Address>;
  nb::class_<MatchOptions>(module, "MatchOptions").def(nb::init<float, float, bool>());
  nb::class_<RansacOptions>(module, "RansacOptions").def(nb::init<float, int, int, std::uint32_t>());
  BindResult<Matches>(module, "Matches", [](const Matches& self, bool gpu) {
    return gpu ? Addresses{AddressOf(self.DevicePairs()), AddressOf(self.DeviceDistances())}
               : Addresses{AddressOf(self.Pairs()), AddressOf(self.Distances())};
  });
  BindResult<Geometry>(module, "Geometry",
                       [](const Geometry& self, bool gpu) {
                         return Addresses{AddressOf(gpu ? self.DeviceInliers() : self.Inliers())};
                       })
      .def("matrix", &Geometry::Matrix, Unlocked())
      .def("inlier_count", &Geometry::InlierCount, Unlocked());

  using Self = Shared<Matcher>;
  BindWorker<Matcher>(module, "Matcher")
      .def(nb::init<Device>())
      .def("match",
           [](Self& self, const std::vector<std::pair<Features, Features>>& pairs,
              const MatchOptions& options) {
             return With(self, [&](Matcher& m) { return m.Match(pairs, options); });
           })
      .def("match_guided",
           [](Self& self, const Features& a, const Features& b, int model, const Matrix3& matrix,
              float threshold, const MatchOptions& options) {
             return With(self, [&](Matcher& m) {
               return m.MatchGuided(a, b, {static_cast<Model>(model), matrix, threshold}, options);
             });
           })
      .def("verify",
           [](Self& self, const Matches& matches, int model, const RansacOptions& options) {
             return With(self,
                         [&](Matcher& m) { return m.Verify(matches, static_cast<Model>(model), options); });
           })
      .def("verify_points",
           [](Self& self, Address a, Address b, int count, int model, const RansacOptions& options) {
             return With(self, [&](Matcher& m) {
               return m.Verify(At<float>(a), At<float>(b), count, static_cast<Model>(model), options);
             });
           });
}

}  // namespace cudasift::python
