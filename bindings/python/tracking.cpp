// Trackers and their tracks.
#include "binding.hpp"

namespace cudasift::python {

void BindTracking(nb::module_& module) {
  using Addresses = std::vector<Address>;
  BindResult<Tracks>(module, "Tracks", [](const Tracks& self, bool gpu) {
    return gpu ? Addresses{AddressOf(self.DeviceIds()), AddressOf(self.DevicePoints()),
                           AddressOf(self.DeviceAges())}
               : Addresses{AddressOf(self.Ids()), AddressOf(self.Points()), AddressOf(self.Ages())};
  }).def("lost", &Tracks::Lost, Unlocked());

  using Self = Shared<Tracker>;
  BindWorker<Tracker>(module, "Tracker")
      .def("__init__", [](Self* self, int max_tracks,
                          Device device) { new (self) Self(TrackerOptions{max_tracks}, device); })
      .def("track",
           [](Self& self, const ImageView& frame, bool wait) {
             return With(self, [&](Tracker& t) { return wait ? t.Track(frame) : t.TrackAsync(frame); });
           })
      .def("describe", [](Self& self) { return With(self, [](Tracker& t) { return t.Describe(); }); });
}

}  // namespace cudasift::python
