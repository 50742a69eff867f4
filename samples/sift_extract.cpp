// Writes the features of images to files in COLMAP's text format.
#include <cstdio>
#include <map>

#include "common/extraction.hpp"
#include "common/feature_text.hpp"
#include "common/pipeline.hpp"
#include "common/progress.hpp"

namespace samples {
namespace {

struct Flags {
  std::vector<std::string> inputs;
  std::string out;
  ExtractionFlags extraction;
  std::string device = "auto";
  std::string masks;
  int threads = CoreCount();
};

struct Input {
  fs::path file;
  std::string name;  // of the output, before ".txt"
};

std::vector<Input> ListInputs(const Flags& flags) {
  std::vector<Input> inputs;
  for (const fs::path path : flags.inputs) {
    std::error_code missing;
    if (!fs::is_directory(path, missing)) {
      inputs.push_back({path, path.filename()});
      continue;
    }
    const std::vector<std::string> names = ListImages(path);
    if (names.empty()) throw FileError(path, "holds no images");
    for (const std::string& name : names) inputs.push_back({path / name, name});
  }
  std::map<std::string, fs::path> taken;
  for (const auto& [file, name] : inputs) {
    const auto [holder, free] = taken.emplace(name, file);
    if (!free)
      throw FileError(file, "would share the output " + name + ".txt with " + holder->second.string());
  }
  return inputs;
}

struct Extracted {
  int count = 0;
  std::string text;
};

int Run(const Flags& flags) {
  if (flags.out.empty()) throw std::runtime_error("--out is required");
  const std::vector<Input> inputs = ListInputs(flags);
  const std::vector<cudasift::Device> devices = ChooseDevices(flags.device);
  Extractors extractors(flags.extraction.ToOptions(), devices);
  MakeFolder(flags.out);
  std::printf("device: %s\n", NameDevices(devices).c_str());

  Pipeline<Extracted> pipeline(inputs.size(), flags.threads, [&](std::size_t i) {
    const auto& [file, name] = inputs[i];
    const Image image = flags.extraction.Read(file, FindMask(flags.masks, name));
    const cudasift::Features features = extractors.Extract(file, image, i);
    return Extracted{features.Size(), FeatureText(features)};
  });

  Progress progress("images", inputs.size());
  std::size_t features = 0;
  std::size_t skipped = 0;
  for (const Input& input : inputs) {
    Extracted extracted;
    try {
      extracted = pipeline.Next();
    } catch (const FileError& error) {
      progress.Note(std::string("Skipped ") + error.what());
      ++skipped;
    }
    if (!extracted.text.empty()) {
      const fs::path output = fs::path(flags.out) / (input.name + ".txt");
      MakeFolder(output.parent_path());
      WriteFile(output, extracted.text);
      features += extracted.count;
    }
    progress.Advance();
  }
  std::printf("images: %zu written, %zu skipped\nfeatures: %zu\n", inputs.size() - skipped, skipped,
              features);
  return skipped == 0 ? 0 : kJobFailed;
}

}  // namespace
}  // namespace samples

int main(int argc, char** argv) {
  samples::Flags flags;
  samples::CommandLine command_line("sift_extract", "Writes the features of images in COLMAP's text format.");
  command_line.Add("IMAGE", flags.inputs, "Image files, or folders of them");
  command_line.Add("--out", flags.out, "The folder for NAME.txt of each image NAME (required)");
  flags.extraction.AddTo(command_line);
  command_line.Add("--device", flags.device, samples::kDevicesHelp);
  command_line.Add("--masks", flags.masks, samples::kMasksHelp);
  command_line.Add("--threads", flags.threads, 1, 1024, samples::kThreadsHelp);
  return command_line.Run(argc, argv, [&] { return samples::Run(flags); });
}
