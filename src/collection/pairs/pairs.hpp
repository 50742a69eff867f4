// Which pairs of images are matched, in an order that needs few images at a time.
#pragma once

#include <functional>

#include "collection/colmap/database.hpp"
#include "collection/pairs/pair_list.hpp"

namespace cudasift::collection {

inline constexpr std::size_t kBlock = 64;  // images

// Each is of images that have descriptors, comes once, and has the lower id first.
class Pairs {
 public:
  using Images = std::map<std::string, StoredImage>;

  static Pairs Exhaustive(const Images& images);
  static Pairs Sequential(const Images& images, int overlap);  // each with the next so many, by name
  static Pairs Listed(const Images& images, const NamePairs& names);

  [[nodiscard]] std::size_t Count() const;
  void ForEach(const std::function<void(Id, Id)>& visit) const;

 private:
  void SortList();

  std::vector<Id> all_with_all_;  // these are not listed, since that would take memory with their square
  std::vector<std::pair<Id, Id>> list_;
};

}  // namespace cudasift::collection
