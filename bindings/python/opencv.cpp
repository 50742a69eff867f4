// What cudasift.opencv does for each keypoint, match or descriptor, which would take longer in Python than
// the GPU's whole work.
//
// cv2.KeyPoint and cv2.DMatch are an object's header followed by OpenCV's plain struct. _opencv_structs.py
// checks that before it lets these functions write one.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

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

using Floats = Packed<const float, 2>;
using Indices = Packed<const std::int64_t, 1>;

// The Euclidean distance between two descriptors. Its sums are kept apart so that the loop is vectorised.
template <class T>
float Distance(const float* a, const T* b) {
  constexpr int kSums = 16;
  std::array<float, kDescriptorSize> squares{};
  for (int i = 0; i < kDescriptorSize; ++i) {
    const float difference = a[i] - static_cast<float>(b[i]);
    squares[i] = difference * difference;
  }
  for (int i = kSums; i < kDescriptorSize; ++i) squares[i] += squares[i - kSums];
  return std::sqrt(std::accumulate(squares.end() - kSums, squares.end(), 0.0F));
}

// The nearest byte to a value under 2^22 in size, and some byte for any other. Adding 1.5 x 2^23 leaves the
// rounded value in the mantissa, and unlike a clamp of floats that takes no branch.
std::uint8_t NearestByte(float value) {
  constexpr std::uint32_t kBitsOfShift = 0x4B400000;
  const float shifted = value + 12582912.0F;
  std::uint32_t bits = 0;
  std::memcpy(&bits, &shifted, sizeof bits);
  return static_cast<std::uint8_t>(std::clamp(static_cast<std::int32_t>(bits - kBitsOfShift), 0, 255));
}

// Rounds (rows - low) x gain to `bytes`. `errors` gets the distance that this moved each row.
void RoundRows(const Floats& rows, float low, float gain, const Packed<std::uint8_t, 2>& bytes,
               const Packed<float, 1>& errors) {
  if (rows.shape(1) != kDescriptorSize || bytes.size() != rows.size() || errors.size() != rows.shape(0))
    throw nb::value_error("there must be 128 bytes and an error for each row");
  std::array<float, kDescriptorSize> scaled{};
  for (std::size_t row = 0; row < errors.size(); ++row) {
    const float* from = &rows(row, 0);
    std::uint8_t* to = bytes.data() + row * kDescriptorSize;
    std::transform(from, from + kDescriptorSize, scaled.begin(), [=](float x) { return (x - low) * gain; });
    std::transform(scaled.begin(), scaled.end(), to, [](float x) { return NearestByte(x); });
    errors(row) = Distance(scaled.data(), to);
  }
}

// The distances between a[in_a] and b[in_b].
void MeasureRows(const Floats& a, const Indices& in_a, const Floats& b, const Indices& in_b,
                 const Packed<float, 1>& distances) {
  if (a.shape(1) != kDescriptorSize || b.shape(1) != kDescriptorSize || in_a.size() != distances.size() ||
      in_b.size() != distances.size()) {
    throw nb::value_error("there must be two indices of rows of 128 for each distance");
  }
  for (std::size_t i = 0; i < distances.size(); ++i) {
    if (static_cast<std::size_t>(in_a(i)) >= a.shape(0) || static_cast<std::size_t>(in_b(i)) >= b.shape(0))
      throw nb::index_error("there is no such row");
    distances(i) = Distance(&a(in_a(i), 0), &b(in_b(i), 0));
  }
}

}  // namespace

void BindOpenCv(nb::module_& module) {
  module.def("to_groups", ToGroups);
  module.def("from_objects", FromObjects);
  module.def("round_rows", RoundRows, Unlocked());
  module.def("measure_rows", MeasureRows, Unlocked());
}

}  // namespace cudasift::python
