#include "collection/pairs/pair_list.hpp"

#include <iconv.h>

#include <algorithm>
#include <optional>

namespace cudasift::collection {
namespace {

constexpr std::size_t kLongestLine = 10000;  // two of the longest paths

void ReplaceAll(std::string& text, std::string_view old, std::string_view with) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find(old, done)) != std::string::npos; done = at + old.size()) {
    result.append(text, done, at - done).append(with);
  }
  text = result.append(text, done);
}

// Windows saves text as UTF-16 too.
std::string AsUtf8(const fs::path& file, std::string bytes) {
  if (bytes.rfind("\xFF\xFE", 0) != 0 && bytes.rfind("\xFE\xFF", 0) != 0) return bytes;
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  if (left > 0) throw FileError(file, "is not valid UTF-16");
  text.resize(text.size() - room);
  return text;
}

std::string Trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

std::optional<std::string> Known(const std::string& field, const std::set<std::string>& names) {
  std::string name = Trimmed(field);
  if (names.count(name) > 0) return name;
  if (name.size() > 2 && name.front() == name.back() && (name.front() == '"' || name.front() == '\'')) {
    name = name.substr(1, name.size() - 2);
  }
  if (names.count(name) > 0) return name;
  std::replace(name.begin(), name.end(), '\\', '/');
  name = fs::path(name).lexically_normal();
  return names.count(name) > 0 ? std::optional(name) : std::nullopt;
}

NamePairs::value_type Part(const std::string& line, const std::set<std::string>& names) {
  if (line.size() > kLongestLine) throw std::runtime_error("is too long for two names");
  if (line.find('\0') != std::string::npos)
    throw std::runtime_error("holds a zero byte: save the list as UTF-8");
  const char* separators = line.find('\t') == std::string::npos ? " ,;" : "\t";
  std::set<NamePairs::value_type> readings;
  std::string unknown = line;
  for (std::size_t at = 0; (at = line.find_first_of(separators, at + 1)) != std::string::npos;) {
    const auto first = Known(line.substr(0, at), names);
    const auto second = Known(line.substr(at + 1), names);
    if (first && second) readings.emplace(*first, *second);
    if (first || second) unknown = Trimmed(first ? line.substr(at + 1) : line.substr(0, at));
  }
  if (readings.size() > 1)
    throw std::runtime_error("can be parted in several ways: put a tab between the names");
  if (readings.empty() && unknown == line)
    throw std::runtime_error("does not name two of the images: " + line);
  if (readings.empty()) throw std::runtime_error("names no known image in: " + unknown);
  return *readings.begin();
}

}  // namespace

NamePairs ReadPairList(const fs::path& file, const std::set<std::string>& names) {
  std::string text = AsUtf8(file, ReadFile(file));
  ReplaceAll(text, "\xEF\xBB\xBF", "");  // also where lists were joined
  ReplaceAll(text, "\r\n", "\n");
  ReplaceAll(text, "\r", "\n");
  NamePairs pairs;
  std::size_t number = 0;
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find('\n', begin), text.size());
    ++number;
    const std::string line = Trimmed(text.substr(begin, end - begin));
    if (line.empty()) continue;
    try {
      pairs.push_back(Part(line, names));
    } catch (const std::runtime_error& error) {
      if (line.front() != '#') throw FileError(file, "line " + std::to_string(number) + " " + error.what());
    }
  }
  if (pairs.empty()) throw FileError(file, "holds no pairs");
  return pairs;
}

}  // namespace cudasift::collection
