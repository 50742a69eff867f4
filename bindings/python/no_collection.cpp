// Stands in for what needs the collection library, in a build without it.
#include "binding.hpp"

namespace cudasift::python {

void BindCollection(nb::module_& module) {
  module.def("__getattr__", [](const std::string& name) {
    const std::string message =
        "cudasift._core has no " + name +
        ". It was built without the collection library: install the headers that docs/install.md lists (on "
        "Debian libsqlite3-dev, libxxhash-dev, libutf8proc-dev, libjpeg-dev, libexpat1-dev, zlib1g-dev, "
        "libcli11-dev and "
        "nlohmann-json3-dev), and then cudasift again";
    throw nb::attribute_error(message.c_str());
  });
}

void BindRay(nb::module_& /*module*/) {}

}  // namespace cudasift::python
