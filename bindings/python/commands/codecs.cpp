// What the programs otherwise take from image libraries, on cudasift._reader and cudasift._commands. Colours
// stay in RGB order here.
#include <stdexcept>

#include "../binding.hpp"
#include "../reader.hpp"
#include "common/picture.hpp"

namespace nb = nanobind;
using cudasift::collection::Image;

namespace {

// Runs work(cudasift._commands) with the GIL. Python's errors become plain ones, which the programs print.
template <class Work>
auto InPython(const Work& work) {
  const nb::gil_scoped_acquire locked;
  try {
    return work(nb::module_::import_("cudasift._commands"));
  } catch (const nb::python_error& error) {
    throw std::runtime_error(nb::str(error.value()).c_str());
  }
}

// A numpy array, which borrows the image's memory.
nb::object ArrayOf(const Image& image) {
  const cudasift::ImageView& view = image.view;
  const nb::dlpack::dtype types[] = {nb::dtype<std::uint8_t>(), nb::dtype<std::uint16_t>(),
                                     nb::dtype<float>()};
  const nb::dlpack::dtype type = types[static_cast<int>(view.type)];
  const std::int64_t channels = view.channels == cudasift::Channels::kGrey ? 1 : 3;
  const std::int64_t pitch = view.stride == 0 ? view.width * channels : view.stride * 8 / type.bits;
  const nb::ndarray<nb::numpy, nb::ro> array(
      view.data, {std::size_t(view.height), std::size_t(view.width), std::size_t(channels)}, {},
      {pitch, channels, 1}, type);
  return nb::cast(array, nb::rv_policy::reference);
}

}  // namespace

namespace cudasift::collection {

PhotoReader DefaultReader() {
  return InPython([](nb::handle /*commands*/) { return python::WheelReader(); });
}

Image ReadImage(const fs::path& file, Colour colour) {
  return ReadImage(DefaultReader(), file, {0, 0, {}, colour});
}

void RequireImageName(const fs::path& file) {
  const std::string extension = file.extension();
  if (InPython([&](nb::handle commands) {
        return nb::cast<bool>(commands.attr("can_encode")(nb::bytes(extension.c_str())));
      })) {
    return;
  }
  throw FileError(file, "cannot be written: the name must end in an image format, such as .png or .jpg");
}

void WriteImage(const fs::path& file, const Image& image) {
  WriteFile(file, InPython([&](nb::handle commands) {
              const nb::bytes encoded(commands.attr("encode")(ArrayOf(image), file.extension().string()));
              return std::string(encoded.c_str(), encoded.size());
            }));
}

}  // namespace cudasift::collection

Image samples::DrawLinks(const Image& a, const Image& b, const std::vector<Link>& links) {
  std::vector<std::array<float, 4>> ends;
  for (const Link& link : links) ends.push_back({link.a_x, link.a_y, link.b_x, link.b_y});
  return InPython([&](nb::handle commands) {
    const auto [width, height, bytes] =
        nb::cast<std::tuple<int, int, nb::bytes>>(commands.attr("draw")(ArrayOf(a), ArrayOf(b), ends));
    const auto pixels = std::make_shared<std::string>(bytes.c_str(), bytes.size());
    Image picture{{pixels->data(), width, height}, pixels, {}};
    picture.view.channels = cudasift::Channels::kRgb;
    return picture;
  });
}
