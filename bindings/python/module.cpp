// cudasift._core: the C++ interface, as it is. The package's Python checks arrays and gives them their types.
#include "binding.hpp"

using namespace cudasift;
using namespace cudasift::python;

namespace {

nb::handle captured_stream;  // _frameworks.captured_stream

struct Borrowed {
  Array array;
};

// A view of a result's memory, which keeps the result alive. It is a DLPack capsule for GPU memory.
nb::object View(nb::handle owner, Address address, int gpu, const std::vector<std::size_t>& shape,
                const std::vector<std::int64_t>& strides, std::string_view type) {
  const auto dtype = type == "uint8"   ? nb::dtype<std::uint8_t>()
                     : type == "int32" ? nb::dtype<std::int32_t>()
                     : type == "int64" ? nb::dtype<std::int64_t>()
                     : type == "bool"  ? nb::dtype<bool>()
                                       : nb::dtype<float>();
  void* data = reinterpret_cast<void*>(address);
  if (gpu < 0)
    return nb::cast(nb::ndarray<nb::numpy>(data, shape.size(), shape.data(), owner, strides.data(), dtype));
  return nb::cast(nb::ndarray<>(data, shape.size(), shape.data(), owner, strides.data(), dtype,
                                nb::device::cuda::value, gpu));
}

void BindArrays(nb::module_& module) {
  nb::class_<Borrowed>(module, "Borrowed")
      .def(nb::init<Array>(), nb::arg().noconvert())
      .def("layout", [](const Borrowed& self) {
        const Array& array = self.array;
        const std::vector<std::int64_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
        const std::vector<std::int64_t> strides(array.stride_ptr(), array.stride_ptr() + array.ndim());
        return std::tuple(AddressOf(array.data()), shape, strides, int{array.dtype().code},
                          int{array.dtype().bits});
      });
  module.def("view", View);
  nb::class_<ImageView>(module, "ImageView")
      .def("__init__", [](ImageView* self, Address data, int width, int height, std::size_t stride, int type,
                          int channels, float white, Address mask, std::size_t mask_stride,
                          bool read_in_place, int resized_width, int resized_height, float black) {
        new (self) ImageView{At<void>(data),
                             width,
                             height,
                             stride,
                             static_cast<SampleType>(type),
                             static_cast<Channels>(channels),
                             white,
                             At<std::uint8_t>(mask),
                             mask_stride,
                             read_in_place,
                             resized_width,
                             resized_height,
                             black};
      });
  module.def(
      "auto_range",
      [](const ImageView& image, int gpu, Address stream) {
        const ImageView ranged =
            WithAutoRange(image, gpu < 0 ? Device::Cpu() : Device::Gpu(gpu), ToStream(stream));
        return std::pair(ranged.black, ranged.white);
      },
      Unlocked());
}

void BindDevices(nb::module_& module) {
  nb::class_<Device>(module, "Device")
      .def_static("parse", Device::Parse, Unlocked())
      .def_static("cpu", Device::Cpu)
      .def_prop_ro("index", &Device::Index)
      .def("query", [](Device self) {
        const DeviceInfo info = QueryDevice(self);
        return std::tuple(info.name, info.memory_bytes, info.compute_major, info.compute_minor);
      });
  module.def("follow_captures", [](nb::handle function) { captured_stream = function.inc_ref(); });
  module.def("gpu_count", GpuCount);
  module.def("why_no_gpu", WhyNoGpu);
  module.def("version", Version);
}

template <class T>
void BindOption(nb::class_<Options>& options, const char* name, T Options::*field) {
  using Value = std::conditional_t<std::is_enum_v<T>, int, T>;
  options.def_prop_rw(
      name, [=](const Options& self) { return static_cast<Value>(self.*field); },
      [=](Options& self, Value value) { self.*field = static_cast<T>(value); });
}

void BindOptions(nb::module_& module) {
  nb::class_<Options> options(module, "Options");
  options.def("__init__", [](Options* self, std::string_view preset) {
    new (self) Options(PresetOptions(ParsePreset(preset)));
  });
#define CUDASIFT_OPTION(name) BindOption(options, #name, &Options::name)
  CUDASIFT_OPTION(max_features);
  CUDASIFT_OPTION(method);
  CUDASIFT_OPTION(upscale);
  CUDASIFT_OPTION(base_sigma);
  CUDASIFT_OPTION(input_blur);
  CUDASIFT_OPTION(max_octaves);
  CUDASIFT_OPTION(threshold);
  CUDASIFT_OPTION(edge_ratio);
  CUDASIFT_OPTION(min_scale);
  CUDASIFT_OPTION(max_scale);
  CUDASIFT_OPTION(scale_power);
  CUDASIFT_OPTION(roundness_gain);
  CUDASIFT_OPTION(border_reach);
  CUDASIFT_OPTION(spread);
  CUDASIFT_OPTION(distinctive);
  CUDASIFT_OPTION(upright);
  CUDASIFT_OPTION(affine_shape);
  CUDASIFT_OPTION(max_orientations);
  CUDASIFT_OPTION(orientation_window);
  CUDASIFT_OPTION(cell_width);
  CUDASIFT_OPTION(source_blur);
  CUDASIFT_OPTION(pool_sizes);
  CUDASIFT_OPTION(norm);
  CUDASIFT_OPTION(descriptors);
  CUDASIFT_OPTION(memory);
#undef CUDASIFT_OPTION
}

void BindResults(nb::module_& module) {
  using Addresses = std::vector<Address>;
  BindResult<Features>(module, "Features",
                       [](const Features& self, bool gpu) {
                         return gpu ? Addresses{AddressOf(self.DeviceKeypoints()),
                                                AddressOf(self.DeviceDescriptors()),
                                                AddressOf(self.DeviceFloatDescriptors())}
                                    : Addresses{AddressOf(self.Keypoints()), AddressOf(self.Descriptors()),
                                                AddressOf(self.FloatDescriptors())};
                       })
      .def("__init__",
           [](Features* self, Device device, int count, Address keypoints, Address bytes, Address floats) {
             const nb::gil_scoped_release unlocked;
             new (self)
                 Features(device, count, At<Keypoint>(keypoints), At<std::uint8_t>(bytes), At<float>(floats));
           })
      .def("to", &Features::To, Unlocked())
      .def("has_descriptors", &Features::HasDescriptors)
      .def("has_float_descriptors", &Features::HasFloatDescriptors);
}

void BindExtraction(nb::module_& module) {
  using Self = Shared<Extractor>;
  BindWorker<Extractor>(module, "Extractor")
      .def(nb::init<Options, Device>())
      .def("extract",
           [](Self& self, const std::vector<ImageView>& images, bool wait) {
             return With(self,
                         [&](Extractor& e) { return wait ? e.Extract(images) : e.ExtractAsync(images); });
           })
      .def("describe",
           [](Self& self, const ImageView& image, Address keypoints, int count, bool estimate) {
             return With(self, [&](Extractor& e) {
               return e.Describe(image, At<Keypoint>(keypoints), count,
                                 estimate ? Frames::kEstimate : Frames::kKeep);
             });
           })
      .def("profile",
           [](Self& self, const ImageView& image) {
             std::vector<std::pair<std::string, double>> times;
             for (const auto& [name, time] : With(self, [&](Extractor& e) { return e.Profile(image); }))
               times.emplace_back(name, time);
             return times;
           })
      .def("scratch_bytes",
           [](Self& self) { return With(self, [](Extractor& e) { return e.ScratchBytes(); }); });
  module.def(
      "extract_split",
      [](const ImageView& image, const std::vector<Device>& devices, const Options& options, int strips,
         float max_scale, int driver) {
        return ExtractSplit(image, devices, options, {strips, max_scale, static_cast<Driver>(driver)});
      },
      Unlocked());
}

void TranslateError(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const ErrorCode code = error.Code();
    const bool bad_value = code == ErrorCode::kInvalidArgument || code == ErrorCode::kLimitExceeded;
    PyErr_SetString(bad_value                         ? PyExc_ValueError
                    : code == ErrorCode::kOutOfMemory ? PyExc_MemoryError
                                                      : PyExc_RuntimeError,
                    error.what());
  }
}

}  // namespace

Stream cudasift::python::CapturedStream(Device device) {
  return device.IsGpu() ? ToStream(nb::cast<Address>(captured_stream(device.Index()))) : nullptr;
}

NB_MODULE(_core, module) {
  nb::set_leak_warnings(false);  // daemon threads keep their extractors to the end
  nb::register_exception_translator(TranslateError);
  module.attr("MAX_PIXELS") = kMaxPixels;
  module.attr("MAX_FEATURES") = kMaxFeatures;
  WatchForks();
  BindArrays(module);
  BindDevices(module);
  BindOptions(module);
  BindResults(module);
  BindExtraction(module);
  BindMatching(module);
  BindSimilarity(module);
  BindCollection(module);
#ifdef CUDASIFT_WITH_COMMANDS
  BindCommands(module);
#endif
  BindRay(module);
  BindImageMatching(module);
  BindTracking(module);
  BindOpenCv(module);
}
