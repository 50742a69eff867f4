// Cameras, geometries, and a matcher's verification.
#include "binding.hpp"

namespace cudasift::python {
namespace {

using Self = Shared<Matcher>;

void BindCamera(nb::module_& module) {
  nb::class_<Camera>(module, "Camera")
      .def_static("named",
                  [](const std::string& name, std::vector<double> parameters, double first_pixel_centre) {
                    Camera camera{FindCameraModel(name).model, std::move(parameters), first_pixel_centre};
                    camera.Check();
                    return camera;
                  })
      .def_static("from_matrix", &Camera::FromMatrix)
      .def("bearing", &Camera::Bearing);
}

}  // namespace

void BindGeometry(nb::module_& module, nb::class_<Self>& matcher) {
  BindCamera(module);
  nb::class_<RansacOptions>(module, "RansacOptions").def(nb::init<float, int, int, std::uint32_t, float>());
  BindResult<Geometry>(module, "Geometry",
                       [](const Geometry& self, bool gpu) {
                         return std::vector<Address>{AddressOf(gpu ? self.DeviceInliers() : self.Inliers())};
                       })
      .def("matrix", &Geometry::Matrix, Unlocked())
      .def(
          "pose",
          [](const Geometry& self) -> std::optional<std::pair<Matrix3, Vector3>> {
            const std::optional<Pose> pose = self.RelativePose();
            if (!pose) return std::nullopt;
            return std::pair{pose->rotation, pose->translation};
          },
          Unlocked())
      .def("inlier_count", &Geometry::InlierCount, Unlocked());

  matcher
      .def("verify",
           [](Self& self, const std::vector<Matches>& matches, int model, const RansacOptions& options) {
             return With(self,
                         [&](Matcher& m) { return m.Verify(matches, static_cast<Model>(model), options); });
           })
      .def("verify_points",
           [](Self& self, Address a, Address b, int count, int model, const RansacOptions& options) {
             return With(self, [&](Matcher& m) {
               return m.Verify(At<float>(a), At<float>(b), count, static_cast<Model>(model), options);
             });
           })
      .def("find_pose",
           [](Self& self, const std::vector<Matches>& matches,
              const std::vector<std::pair<Camera, Camera>>& cameras, const RansacOptions& options) {
             return With(self, [&](Matcher& m) { return m.FindPose(matches, cameras, options); });
           })
      .def("find_pose_points", [](Self& self, Address a, Address b, int count, const Camera& first,
                                  const Camera& second, const RansacOptions& options) {
        return With(self, [&](Matcher& m) {
          return m.FindPose(At<float>(a), At<float>(b), count, first, second, options);
        });
      });
}

}  // namespace cudasift::python
