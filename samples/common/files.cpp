#include "common/files.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>
#include <memory>
#include <set>
#include <system_error>

namespace samples {
namespace {

// Returns 0 or the system's error.
int WriteBytes(const fs::path& file, std::string_view bytes) {
  std::FILE* stream = std::fopen(file.c_str(), "wb");
  if (stream == nullptr) return errno;
  const int error = std::fwrite(bytes.data(), 1, bytes.size(), stream) == bytes.size() ? 0 : errno;
  return std::fclose(stream) == 0 || error != 0 ? error : errno;
}

int Replace(const fs::path& file, std::string_view bytes) {
  const fs::path partial = file.parent_path() / ("." + std::to_string(gettid()) + ".partial");
  int error = WriteBytes(partial, bytes);
  if (error == 0 && std::rename(partial.c_str(), file.c_str()) != 0) error = errno;
  if (error != 0) std::remove(partial.c_str());
  return error;
}

bool IsNamedLikeImage(const fs::path& file) {
  static const std::set<std::string> endings = {".bmp",  ".jp2", ".jpe", ".jpeg", ".jpg",
                                                ".jfif", ".pbm", ".pfm", ".pgm",  ".png",
                                                ".pnm",  ".ppm", ".tif", ".tiff", ".webp"};
  std::string ending = file.extension();
  for (char& letter : ending) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return endings.count(ending) > 0;
}

void AddImages(const fs::path& folder, const std::string& prefix, std::vector<std::string>& names) {
  std::error_code error;
  fs::directory_iterator entries(folder, error);
  if (error) throw SystemError(folder, "listed", error.value());
  for (const fs::directory_entry& entry : entries) {
    const std::string name = entry.path().filename();
    if (name.front() == '.') continue;
    if (!entry.is_directory(error)) {
      if (IsNamedLikeImage(name)) names.push_back(prefix + name);
    } else if (!entry.is_symlink()) {
      AddImages(entry.path(), prefix + name + '/', names);
    }
  }
}

}  // namespace

FileError SystemError(const fs::path& file, const char* action, int error) {
  return {file, std::string("cannot be ") + action + ": " + std::generic_category().message(error)};
}

std::string ReadFile(const fs::path& file) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(file.c_str(), "rb"), std::fclose);
  if (!stream) throw SystemError(file, "read");
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), stream.get())) {
    bytes.append(block.data(), size);
  }
  if (std::ferror(stream.get()) != 0) throw SystemError(file, "read");
  return bytes;
}

void WriteFile(const fs::path& file, std::string_view bytes) {
  std::error_code ignored;
  const fs::file_status status = fs::status(file, ignored);
  int error = 0;
  if (!fs::exists(status)) {
    error = Replace(file, bytes);
  } else if (!fs::is_regular_file(status)) {
    error = WriteBytes(file, bytes);
  } else {
    error = access(file.c_str(), W_OK) == 0 ? Replace(fs::canonical(file), bytes) : errno;
  }
  if (error != 0) throw SystemError(file, "written", error);
}

void MakeFolder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw SystemError(folder, "made a folder", error.value());
}

std::vector<std::string> ListImages(const fs::path& folder) {
  std::vector<std::string> names;
  AddImages(folder, "", names);
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace samples
