// From a folder of photos to a COLMAP database, and that database's features.
#include "collection.hpp"

#include "collection/files.hpp"
#include "collection/options.hpp"
#include "reader.hpp"

namespace cudasift::python {
namespace {

// Takes the value of each option out of the keywords. The library checks the ranges.
class KeywordReader : public collection::OptionVisitor {
 public:
  explicit KeywordReader(const nb::dict& keywords) { left_.update(keywords); }

  void Add(const std::string& name, bool& value, const std::string& /*help*/) override {
    if (const nb::object given = Take(name, "switch")) value = nb::cast<bool>(given);
  }
  void Add(const std::string& name, int& value, int /*low*/, int /*high*/,
           const std::string& /*help*/) override {
    if (const nb::object given = Take(name, "integer")) value = nb::cast<int>(given);
  }
  void Add(const std::string& name, float& value, float /*low*/, float /*high*/,
           const std::string& /*help*/) override {
    if (const nb::object given = Take(name, "number")) value = static_cast<float>(nb::cast<double>(given));
  }
  void Add(const std::string& name, std::string& value, const std::string& /*help*/) override {
    if (const nb::object given = Take(name, "text")) value = Encoded(given);
  }
  void Add(const std::string& name, std::string& value, const std::vector<std::string>& /*choices*/,
           const std::string& help) override {
    Add(name, value, help);
  }

  void RequireNoneLeft() const {
    for (const auto& [keyword, value] : left_) {
      const std::string message = "there is no option " + Encoded(keyword) + "; the options are " + known_;
      throw nb::type_error(message.c_str());
    }
  }

 private:
  // Through that function of cudasift._checks. Invalid if it is not given, or None.
  nb::object Take(const std::string& flag, const char* check) {
    std::string keyword = flag.substr(2);
    std::replace(keyword.begin(), keyword.end(), '-', '_');
    known_ += (known_.empty() ? "" : ", ") + keyword;
    const nb::object given = left_.attr("pop")(keyword, nb::none());
    return given.is_none() ? nb::object() : checks_.attr(check)(keyword, given);
  }

  nb::dict left_;
  nb::module_ checks_ = nb::module_::import_("cudasift._checks");
  std::string known_;
};

nb::list NamesOf(const std::vector<std::string>& names) {
  nb::list list;
  for (const std::string& name : names) list.append(Decoded(name));
  return list;
}

nb::dict MakeDatabase(nb::handle photos, nb::handle database, const nb::dict& keywords, nb::handle listener) {
  const CollectionOptions options = OptionsFrom(keywords);
  const collection::PhotoReader reader = WheelReader();
  const std::string folder = Encoded(photos);
  const std::string file = Encoded(database);
  CollectionSummary summary;
  {
    const nb::gil_scoped_release unlocked;
    summary = MakeColmapDatabase(folder, file, reader, options, CallbacksTo(listener));
  }
  return SummaryOf(summary);
}

void BindColmapFeatures(nb::module_& module) {
  using Self = Shared<ColmapFeatures>;
  nb::class_<Self>(module, "ColmapFeatures")
      .def("__init__",
           [](Self* self, nb::handle database, nb::handle photos, Device device) {
             new (self) Self(Encoded(database), WheelReader(), Encoded(photos), device);
           })
      .def("names", [](const Self& self) { return NamesOf(self.worker.Names()); })
      .def("read",
           [](Self& self, nb::handle name) {
             return Locked(self,
                           [text = Encoded(name)](ColmapFeatures& stored) { return stored.Read(text); });
           })
      .def("extract",
           [](Self& self, nb::handle photo) {
             return Locked(self,
                           [file = Encoded(photo)](ColmapFeatures& stored) { return stored.Extract(file); });
           })
      .def(
          "options",
          [](Self& self) { return Locked(self, [](ColmapFeatures& stored) { return stored.GetOptions(); }); })
      .def("max_image_size", [](Self& self) {
        return Locked(self, [](ColmapFeatures& stored) { return stored.MaxImageSize(); });
      });
}

void Translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const collection::FileError& error) {
    PyErr_SetObject(PyExc_OSError, Decoded(error.what()).ptr());
  }
}

}  // namespace

nb::str Decoded(const std::string& text) {
  PyObject* decoded = PyUnicode_DecodeFSDefaultAndSize(text.data(), static_cast<Py_ssize_t>(text.size()));
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

std::string Encoded(nb::handle text_or_path) {
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(text_or_path.ptr(), &encoded) == 0) throw nb::python_error();
  const auto bytes = nb::steal<nb::bytes>(encoded);
  return {bytes.c_str(), bytes.size()};
}

CollectionOptions OptionsFrom(const nb::dict& keywords) {
  CollectionOptions options;
  KeywordReader reader(keywords);
  ListOptions(options, reader);
  reader.RequireNoneLeft();
  return options;
}

CollectionCallbacks CallbacksTo(nb::handle listener) {
  CollectionCallbacks callbacks;
  callbacks.progress = [=](const std::string& stage, std::size_t done, std::size_t total) {
    const nb::gil_scoped_acquire locked;
    listener.attr("progress")(stage, done, total);  // Python runs its signal handlers on the way in
  };
  callbacks.skipped = [=](const std::string& name, const std::string& message) {
    const nb::gil_scoped_acquire locked;
    listener.attr("skip")(Decoded(name), Decoded(message));
  };
  callbacks.note = [=](const std::string& line) {
    const nb::gil_scoped_acquire locked;
    listener.attr("note")(Decoded(line));
  };
  return callbacks;
}

nb::dict SummaryOf(const CollectionSummary& summary) {
  nb::dict fields;
  fields["devices"] = summary.devices;
  fields["photos_added"] = summary.photos_added;
  fields["photos_kept"] = summary.photos_kept;
  fields["photos_redone"] = summary.photos_redone;
  fields["featureless"] = NamesOf(summary.featureless);
  fields["photo_seconds"] = summary.photo_seconds;
  fields["pairs_added"] = summary.pairs_added;
  fields["pairs_verified"] = summary.pairs_verified;
  fields["pairs_kept"] = summary.pairs_kept;
  fields["pairs_reverified"] = summary.pairs_reverified;
  fields["pairs_deleted"] = summary.pairs_deleted;
  fields["pair_seconds"] = summary.pair_seconds;
  fields["screening_seconds"] = summary.screening_seconds;
  fields["groups"] = summary.groups;
  fields["unmatched"] = NamesOf(summary.unmatched);
  fields["photos_refined"] = summary.photos_refined;
  fields["keypoints_moved"] = summary.keypoints_moved;
  fields["refine_seconds"] = summary.refine_seconds;
  return fields;
}

void BindCollection(nb::module_& module) {
  nb::register_exception_translator(Translate);
  module.def("make_colmap_database", MakeDatabase);
  BindColmapFeatures(module);
}

}  // namespace cudasift::python
