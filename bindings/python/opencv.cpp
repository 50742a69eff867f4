// What cudasift.opencv does for each keypoint, match or descriptor, which would take longer in Python than
// the GPU's whole work.
//
// cv2.KeyPoint and cv2.DMatch are an object's header followed by OpenCV's plain struct. _opencv_structs.py
// checks that before it lets these functions write one.
#include <algorithm>
#include <cstring>

#include "binding.hpp"

namespace cudasift::python {
namespace {

template <class T, std::size_t kDimensions>
using Packed = nb::ndarray<T, nb::ndim<kDimensions>, nb::c_contig, nb::device::cpu>;
using Structs = Packed<const std::uint8_t, 2>;  // one a row

char* Payload(PyObject* object) { return reinterpret_cast<char*>(object) + sizeof(PyObject); }

void RequireRoom(nb::handle type, std::size_t bytes) {
  if (nb::cast<std::size_t>(type.attr("__basicsize__")) < sizeof(PyObject) + bytes)
    throw nb::type_error("the type is smaller than its struct");
}

nb::object Own(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

nb::object ToObjects(nb::handle type, const Structs& structs, std::size_t first, std::size_t count) {
  nb::object tuple = Own(PyTuple_New(static_cast<Py_ssize_t>(count)));
  for (std::size_t i = 0; i < count; ++i) {
    nb::object object = Own(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
    std::memcpy(Payload(object.ptr()), &structs(first + i, 0), structs.shape(1));
    PyTuple_SetItem(tuple.ptr(), static_cast<Py_ssize_t>(i), object.release().ptr());
  }
  return tuple;
}

// A tuple of tuples, of counts[i] objects each.
nb::object ToGroups(const nb::type_object& type, const Structs& structs,
                    const Packed<const std::int64_t, 1>& counts) {
  RequireRoom(type, structs.shape(1));
  nb::object groups = Own(PyTuple_New(static_cast<Py_ssize_t>(counts.size())));
  std::size_t first = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const auto count = static_cast<std::size_t>(counts(i));
    if (count > structs.shape(0) - first) throw nb::value_error("the counts pass the end of the structs");
    nb::object group = ToObjects(type, structs, first, count);
    PyTuple_SetItem(groups.ptr(), static_cast<Py_ssize_t>(i), group.release().ptr());
    first += count;
  }
  return groups;
}

// False if one of the objects is of another type.
bool FromObjects(const nb::type_object& type, const nb::tuple& objects,
                 const Packed<std::uint8_t, 2>& structs) {
  RequireRoom(type, structs.shape(1));
  if (objects.size() != structs.shape(0)) throw nb::value_error("there must be a struct for each object");
  std::size_t i = 0;
  for (const nb::handle object : objects) {
    if (!nb::isinstance(object, type)) return false;
    std::memcpy(&structs(i++, 0), Payload(object.ptr()), structs.shape(1));
  }
  return true;
}

// Whether every float is a whole number from 0 to 255. If so, `bytes` holds them.
bool ToBytes(const Packed<const float, 2>& floats, const Packed<std::uint8_t, 2>& bytes) {
  if (floats.size() != bytes.size()) throw nb::value_error("there must be a byte for each float");
  const float* from = floats.data();
  std::uint8_t* to = bytes.data();
  const std::size_t size = floats.size();
  int changed = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const int whole = static_cast<int>(std::min(255.0F, std::max(0.0F, from[i])));  // NaN gives 0
    changed |= static_cast<int>(static_cast<float>(whole) != from[i]);
    to[i] = static_cast<std::uint8_t>(whole);
  }
  return changed == 0;
}

}  // namespace

void BindOpenCv(nb::module_& module) {
  module.def("to_groups", ToGroups);
  module.def("from_objects", FromObjects);
  module.def("to_bytes", ToBytes, Unlocked());
}

}  // namespace cudasift::python
