#include "collection/photo/inputs.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <system_error>
#include <utility>

namespace cudasift::collection {
namespace {

bool IsNamedLikeImage(const fs::path& file) {
  static const std::set<std::string> endings = {".bmp",  ".jp2", ".jpe", ".jpeg", ".jpg",
                                                ".jfif", ".pbm", ".pfm", ".pgm",  ".png",
                                                ".pnm",  ".ppm", ".tif", ".tiff", ".webp"};
  std::string ending = file.extension();
  for (char& letter : ending) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return endings.count(ending) > 0;
}

fs::path FindMask(const fs::path& folder, const Input& input) {
  for (const fs::path& name :
       {fs::path(input.name + ".png"), fs::path(input.name).replace_extension(".png")}) {
    std::error_code missing;
    if (fs::exists(folder / name, missing) && !fs::equivalent(folder / name, input.file, missing)) {
      return folder / name;
    }
  }
  return {};
}

}  // namespace

std::vector<Input> ListImages(const fs::path& folder) {
  std::vector<Input> inputs;
  std::set<fs::path> listed;
  // Links come last, so that a folder is listed under its own name.
  std::set<std::pair<bool, std::string>> waiting = {{false, ""}};
  while (!waiting.empty()) {
    const std::string prefix = waiting.extract(waiting.begin()).value().second;
    const fs::path current = prefix.empty() ? folder : folder / prefix;
    std::error_code error;
    fs::directory_iterator entries(current, error);
    if (error) throw SystemError(current, "listed", error.value());
    if (!listed.insert(fs::canonical(current)).second) continue;
    for (const fs::directory_entry& entry : entries) {
      const std::string name = entry.path().filename();
      if (name.front() == '.') continue;
      if (entry.is_directory(error)) {
        waiting.emplace(entry.is_symlink(), prefix + name + '/');
      } else if (IsNamedLikeImage(name)) {
        inputs.push_back({entry.path(), prefix + name});
      }
    }
  }
  if (inputs.empty()) throw FileError(folder, "holds no images");
  std::sort(inputs.begin(), inputs.end(), [](const Input& a, const Input& b) { return a.name < b.name; });
  return inputs;
}

void AssignMasks(const fs::path& folder, std::vector<Input>& inputs, const Notes& note) {
  if (folder.empty()) return;
  std::error_code missing;
  if (!fs::is_directory(folder, missing)) throw FileError(folder, "is not a folder, as --masks needs");
  std::set<fs::path> masks;
  for (Input& input : inputs) {
    input.mask = FindMask(folder, input);
    if (!input.mask.empty()) masks.insert(fs::canonical(input.mask));
  }
  if (masks.empty()) {
    throw FileError(folder, "holds no mask for any of the images, such as " + inputs.front().name + ".png");
  }
  const auto is_mask = [&](const Input& input) {
    return masks.count(fs::canonical(input.file, missing)) > 0;
  };
  inputs.erase(std::remove_if(inputs.begin(), inputs.end(), is_mask), inputs.end());
  const auto bare =
      std::count_if(inputs.begin(), inputs.end(), [](const Input& input) { return input.mask.empty(); });
  if (bare > 0)
    note("No mask for " + std::to_string(bare) + " of " + std::to_string(inputs.size()) + " images");
}

}  // namespace cudasift::collection
