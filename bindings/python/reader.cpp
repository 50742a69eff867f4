#include "reader.hpp"

#include <nanobind/stl/filesystem.h>

#include <stdexcept>

#include "binding.hpp"

namespace cudasift::python {
namespace {

using collection::PhotoHeader;

std::string TextOf(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// Python's errors become plain ones, which need no GIL.
template <class Work>
auto InPython(const Work& work) {
  const nb::gil_scoped_acquire locked;
  try {
    return work();
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_MemoryError)) throw std::bad_alloc();
    if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();  // for the job's next look
    throw std::runtime_error(TextOf(nb::bytes(nb::str(error.value()).attr("encode")("utf-8", "replace"))));
  }
}

// An object that any thread may let go.
class Held {
 public:
  explicit Held(nb::object object) : object_(std::move(object)) {}
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() {
    const nb::gil_scoped_acquire locked;
    object_.reset();
  }

  const nb::object* operator->() const { return &object_; }

 private:
  nb::object object_;
};

class WheelFile : public collection::PhotoFile {
 public:
  explicit WheelFile(const std::filesystem::path& file)
      : photo_(nb::module_::import_("cudasift._reader").attr("open_photo")(file)) {
    std::tie(header_.format, header_.width, header_.height, header_.bands, header_.alpha,
             header_.sample_type) =
        nb::cast<std::tuple<std::string, int, int, int, int, std::string>>(photo_->attr("layout"));
    for (const auto [name, value] : nb::dict(photo_->attr("tags"))) {
      collection::Tag& tag = header_.tags[nb::cast<std::string>(name)];
      if (nb::isinstance<nb::bytes>(value)) {
        tag.text = TextOf(nb::bytes(value));
      } else {
        tag.numbers = nb::cast<std::vector<float>>(value);
      }
    }
  }

  [[nodiscard]] const PhotoHeader& Header() const override { return header_; }

  void ReadSamples(int bands, void* samples) override {
    InPython([&] { photo_->attr("read_samples")(bands, AddressOf(samples)); });
  }

  bool ReadLuma(unsigned char* luma, std::vector<std::string>& warnings) override {
    bool has_luma = false;
    std::tie(has_luma, warnings) = InPython([&] {
      return nb::cast<std::pair<bool, std::vector<std::string>>>(photo_->attr("read_luma")(AddressOf(luma)));
    });
    return has_luma;
  }

 private:
  Held photo_;
  PhotoHeader header_;
};

class WheelVideo : public collection::VideoFile {
 public:
  explicit WheelVideo(const std::filesystem::path& file)
      : video_(nb::module_::import_("cudasift._video").attr("Video")(file)),
        frame_count_(nb::cast<std::size_t>(video_->attr("frame_count"))) {}

  [[nodiscard]] std::size_t FrameCount() const override { return frame_count_; }

  collection::VideoFrame Next() override {
    return InPython([&] {
      const auto [width, height, bgr] = nb::cast<std::tuple<int, int, nb::bytes>>(video_->attr("next")());
      return collection::VideoFrame{width, height, {bgr.c_str(), bgr.c_str() + bgr.size()}};
    });
  }

  std::string EncodeJpeg(const collection::VideoFrame& frame) override {
    return InPython([&] {
      const nb::bytes bgr(frame.bgr.data(), frame.bgr.size());
      return TextOf(nb::bytes(video_->attr("encode_jpeg")(frame.width, frame.height, bgr)));
    });
  }

 private:
  Held video_;
  std::size_t frame_count_;
};

template <class File>
std::unique_ptr<File> Open(const std::filesystem::path& file) {
  return InPython([&] { return std::make_unique<File>(file); });
}

}  // namespace

collection::PhotoReader WheelReader() {
  nb::module_::import_("cudasift._reader");
  return {Open<WheelFile>, Open<WheelVideo>};
}

}  // namespace cudasift::python
