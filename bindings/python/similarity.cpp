// The similarity index.
#include "binding.hpp"

namespace cudasift::python {
namespace {

// Calls `listener` unless it is None, and lets Ctrl-C end the work.
SimilarityIndex::Progress Reporter(nb::handle listener) {
  return [listener](double share) {
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!listener.is_none()) listener(share);
  };
}

// `count` records for each list, of which those past its end have the index -1.
nb::bytes Padded(const std::vector<SimilarList>& lists, std::size_t count) {
  std::vector<Similar> records;
  for (const SimilarList& list : lists) {
    records.insert(records.end(), list.begin(), list.end());
    records.insert(records.end(), count - list.size(), {-1, 0});
  }
  return nb::bytes(records.data(), records.size() * sizeof(Similar));
}

}  // namespace

void BindSimilarity(nb::module_& module) {
  using Self = Shared<SimilarityIndex>;
  module.def("signature", &Signature, Unlocked());
  nb::class_<Self>(module, "SimilarityIndex")
      .def(nb::init<Device>())
      .def("add",
           [](Self& self, const Features& features) {
             return Locked(self, [&](SimilarityIndex& index) { return index.Add(features); });
           })
      .def(
          "most_similar",
          [](Self& self, int count, int first, nb::handle progress) {
            const auto work = [&](SimilarityIndex& index) {
              return index.MostSimilar(count, first, Reporter(progress));
            };
            return Padded(Locked(self, work), count);
          },
          nb::arg(), nb::arg(), nb::arg().none())
      .def(
          "query",
          [](Self& self, const std::vector<Features>& images, int count, nb::handle progress) {
            const auto work = [&](SimilarityIndex& index) {
              return index.Query(images, count, Reporter(progress));
            };
            return Padded(Locked(self, work), count);
          },
          nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace cudasift::python
