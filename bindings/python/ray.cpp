// The pieces of the collection library that cudasift.ray schedules.
#include "collection.hpp"
#include "collection/colmap/add_photos.hpp"
#include "collection/options.hpp"
#include "collection/remote/remote.hpp"
#include "reader.hpp"

namespace cudasift::python {
namespace {

using namespace cudasift::collection;

template <class Values>
nb::bytes BytesOf(const Values& values) {
  return nb::bytes(values.data(), values.size() * sizeof values[0]);
}

template <class Value>
std::vector<Value> ValuesOf(nb::handle bytes) {
  const auto given = nb::cast<nb::bytes>(bytes);
  return Blob{given.data(), given.size()}.As<Value>();
}

// From a row of a folder of features. The first release's have no frames.
FeatureRows FeaturesOf(const nb::dict& row) {
  FeatureRows rows;
  rows.descriptors = ValuesOf<std::uint8_t>(row["descriptors"]);
  if (row.contains("frames")) {
    rows.keypoints = ValuesOf<KeypointRows::value_type>(row["frames"]);
  } else {
    for (const Keypoint& point : ValuesOf<Keypoint>(row["keypoints"]))
      rows.keypoints.push_back(ToRow(point, 1, 1));
  }
  if (rows.descriptors.size() != rows.keypoints.size() * kDescriptorSize)
    throw nb::value_error("a photo's keypoints and descriptors do not fit each other");
  return rows;
}

nb::dict RowOf(const PairRows& pair) {
  nb::dict row;
  row["pairs"] = BytesOf(pair.matches);
  row["verified"] = BytesOf(pair.inliers);
  row["configuration"] = static_cast<int>(pair.configuration);
  row["F"] = pair.fundamental;
  row["E"] = pair.essential;
  row["H"] = pair.homography;
  row["qvec"] = pair.rotation;
  row["tvec"] = pair.translation;
  return row;
}

PairRows PairOf(const nb::dict& row, Id first, Id second) {
  return {first,
          second,
          ValuesOf<Match>(row["pairs"]),
          ValuesOf<Match>(row["verified"]),
          static_cast<Configuration>(nb::cast<int>(row["configuration"])),
          nb::cast<decltype(PairRows::fundamental)>(row["F"]),
          nb::cast<decltype(PairRows::essential)>(row["E"]),
          nb::cast<decltype(PairRows::homography)>(row["H"]),
          nb::cast<decltype(PairRows::rotation)>(row["qvec"]),
          nb::cast<decltype(PairRows::translation)>(row["tvec"])};
}

// The flags of a step, which outlive the call that gave them.
void CheckedOptions(CollectionOptions* self, const nb::dict& keywords) {
  CollectionOptions options = OptionsFrom(keywords);
  CheckOptions(options);
  new (self) CollectionOptions(std::move(options));
}

nb::bytes Serve(RemoteWorker& worker, const nb::bytes& request) {
  const std::string_view bytes(request.c_str(), request.size());
  std::string answer;
  {
    const nb::gil_scoped_release unlocked;
    answer = worker.Serve(bytes);
  }
  return BytesOf(answer);
}

// A row of a folder of features.
nb::dict ExtractRow(RemoteWorker& worker, const CollectionOptions& options, const Options& extraction,
                    nb::handle file, nb::handle mask) {
  const Input input{Encoded(file), "", Encoded(mask)};
  Photo photo;
  std::vector<Keypoint> points;
  {
    const nb::gil_scoped_release unlocked;
    photo = worker.Extract(options, extraction, input, &points);
  }
  nb::dict row;
  row["width"] = photo.width;
  row["height"] = photo.height;
  row["focal_length"] = photo.exif.focal_length;
  row["file_digest"] = photo.origin.file.digest;
  row["pixel_digest"] = photo.origin.pixels;
  row["keypoints"] = BytesOf(points);
  row["frames"] = BytesOf(photo.features.keypoints);
  row["descriptors"] = BytesOf(photo.features.descriptors);
  return row;
}

// From such a row, on the worker's device.
View LoadView(const RemoteWorker& worker, const CollectionOptions& options, const nb::dict& row, Id id) {
  const FeatureRows rows = FeaturesOf(row);
  const Features features = ToFeatures(rows.keypoints, rows.descriptors.data());
  const double focal_length = row.contains("focal_length") ? nb::cast<double>(row["focal_length"]) : 0;
  return {id, features.To(worker.GetDevice()),
          MakeCamera(options.camera_model, nb::cast<int>(row["width"]), nb::cast<int>(row["height"]),
                     focal_length),
          PositionsOf(features)};
}

// Rows of a folder of matches.
nb::list MatchRows(RemoteWorker& worker, const CollectionOptions& options,
                   const std::vector<ViewPair>& pairs) {
  std::vector<PairRows> matched;
  {
    const nb::gil_scoped_release unlocked;
    matched = worker.Match(options, pairs, Attempt::kFirst);
  }
  nb::list rows;
  for (const PairRows& pair : matched) rows.append(RowOf(pair));
  return rows;
}

// The mask of each name, or "". A photo that serves as a mask is left out.
nb::dict FindMasks(nb::handle photos, const nb::list& names, nb::handle masks, nb::handle listener) {
  std::vector<Input> inputs;
  for (const nb::handle name : names)
    inputs.push_back({fs::path(Encoded(photos)) / Encoded(name), Encoded(name)});
  if (!inputs.empty()) AssignMasks(Encoded(masks), inputs, CallbacksTo(listener).note);
  nb::dict found;
  for (const Input& input : inputs) found[Decoded(input.name)] = Decoded(input.mask.string());
  return found;
}

// A new database of features and pairs that were made elsewhere. `load` gives the row of each of the names.
void StoreDatabase(nb::handle photos, nb::handle file, const nb::dict& keywords, const nb::list& names,
                   const nb::callable& load, const nb::iterable& pairs, nb::handle listener) {
  Job job(Encoded(photos), OptionsFrom(keywords), WheelReader(), CallbacksTo(listener));
  std::vector<Input> inputs;
  for (const nb::handle name : names) inputs.push_back({job.folder / Encoded(name), Encoded(name)});
  const auto read = [&](const Input& input, std::size_t /*turn*/) {
    const PhotoHeader header = ReadHeader(job.reader, input.file);
    Photo photo{header.width, header.height, ReadExif(header), {}, {}};
    photo.origin.file = FingerprintOf(input.file, StampOf(input.file));
    const nb::gil_scoped_acquire locked;
    const auto row = nb::cast<nb::dict>(load(Decoded(input.name)));
    if (nb::cast<int>(row["width"]) != photo.width || nb::cast<int>(row["height"]) != photo.height)
      throw FileError(input.file.string() + ": its size is not that of the photo that the features are of");
    photo.features = FeaturesOf(row);
    if (row.contains("file_digest")) {  // so that a later run can tell if the photo has changed since
      const auto digest = nb::cast<std::string>(row["file_digest"]);
      if (digest != photo.origin.file.digest) photo.origin.file = {"", digest};
      photo.origin.pixels = nb::cast<std::string>(row["pixel_digest"]);
    }
    return photo;
  };
  Database database(Encoded(file));
  {
    const nb::gil_scoped_release unlocked;
    AddPhotos(job, inputs, *PhotosFrom(job, 1, read, nullptr), database);
  }
  if (!job.summary.skipped.empty()) return;
  for (auto [image, origin] : database.GetRecord().Origins()) {
    origin.recipe.clear();  // a folder of features does not say
    database.GetRecord().SetOrigin(image, origin);
  }
  const std::map<std::string, StoredImage> images = database.Images();
  for (const nb::handle pair : pairs) {
    const auto row = nb::cast<nb::dict>(pair);
    database.AddPair(PairOf(row, images.at(Encoded(row["a"])).id, images.at(Encoded(row["b"])).id));
  }
  database.Finish();
}

nb::dict MakeScheduledDatabase(nb::handle photos, nb::handle file, const nb::dict& keywords,
                               nb::handle listener, nb::handle pool) {
  CollectionCallbacks callbacks = CallbacksTo(listener);
  callbacks.progress = [pool, report = callbacks.progress](const std::string& stage, std::size_t done,
                                                           std::size_t total) {
    try {
      report(stage, done, total);
    } catch (...) {
      const nb::gil_scoped_acquire locked;
      pool.attr("close")();  // the job's threads may wait for actors that never start
      throw;
    }
  };
  Job job(Encoded(photos), OptionsFrom(keywords), WheelReader(), callbacks);
  const std::string database = Encoded(file);
  const Scheduler scheduler{static_cast<int>(nb::len(pool)), nb::cast<int>(pool.attr("threads")),
                            nb::cast<bool>(pool.attr("gpus")), [&](const std::string& request) {
                              const nb::gil_scoped_acquire locked;
                              const auto answer =
                                  nb::cast<nb::bytes>(pool.attr("call")("serve", BytesOf(request)));
                              return std::string(answer.c_str(), answer.size());
                            }};
  {
    const nb::gil_scoped_release unlocked;
    RunJob(job, database, &scheduler);
  }
  return SummaryOf(job.summary);
}

}  // namespace

void BindRay(nb::module_& module) {
  module.def("make_remote_database", MakeScheduledDatabase);
  module.def("find_masks", FindMasks);
  module.def("store_database", StoreDatabase);
  nb::class_<CollectionOptions>(module, "CollectionOptions").def("__init__", CheckedOptions);
  const nb::class_<View> view(module, "PhotoView");
  nb::class_<RemoteWorker>(module, "RemoteWorker")
      .def("__init__",
           [](RemoteWorker* self, Device device) { new (self) RemoteWorker(device, WheelReader()); })
      .def("serve", Serve)
      .def("extract", ExtractRow)
      .def("load", LoadView)
      .def("match", MatchRows);
}

}  // namespace cudasift::python
