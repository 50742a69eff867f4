#include "collection/pairs/pairs.hpp"

#include <algorithm>
#include <tuple>

namespace cudasift::collection {
namespace {

std::vector<Id> UsableIds(const Pairs::Images& images) {
  std::vector<Id> ids;
  for (const auto& [name, image] : images) {
    if (image.has_descriptors) ids.push_back(image.id);
  }
  return ids;
}

}  // namespace

Pairs Pairs::Exhaustive(const Images& images) {
  Pairs pairs;
  pairs.all_with_all_ = UsableIds(images);
  std::sort(pairs.all_with_all_.begin(), pairs.all_with_all_.end());
  return pairs;
}

Pairs Pairs::Sequential(const Images& images, int overlap) {
  const std::vector<Id> ids = UsableIds(images);
  Pairs pairs;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    for (std::size_t j = i + 1; j < std::min(ids.size(), i + 1 + overlap); ++j)
      pairs.list_.emplace_back(std::minmax(ids[i], ids[j]));
  }
  pairs.SortList();
  return pairs;
}

Pairs Pairs::Listed(const Images& images, const NamePairs& names) {
  const auto usable = [&](const std::string& name) {
    return images.count(name) > 0 && images.at(name).has_descriptors;
  };
  Pairs pairs;
  for (const auto& [a, b] : names) {
    if (a != b && usable(a) && usable(b))
      pairs.list_.emplace_back(std::minmax(images.at(a).id, images.at(b).id));
  }
  pairs.SortList();
  return pairs;
}

void Pairs::SortList() {
  const auto key = [](const std::pair<Id, Id>& pair) {
    return std::tuple(pair.first / kBlock, pair.second / kBlock, pair);
  };
  std::sort(list_.begin(), list_.end(), [&](const auto& a, const auto& b) { return key(a) < key(b); });
  list_.erase(std::unique(list_.begin(), list_.end()), list_.end());
}

std::size_t Pairs::Count() const {
  return list_.size() + all_with_all_.size() * (all_with_all_.size() - 1) / 2;
}

void Pairs::ForEach(const std::function<void(Id, Id)>& visit) const {
  for (const auto& [first, second] : list_) visit(first, second);
  const std::vector<Id>& ids = all_with_all_;
  for (std::size_t rows = 0; rows < ids.size(); rows += kBlock) {
    for (std::size_t columns = rows; columns < ids.size(); columns += kBlock) {
      for (std::size_t i = rows; i < std::min(ids.size(), rows + kBlock); ++i) {
        for (std::size_t j = std::max(columns, i + 1); j < std::min(ids.size(), columns + kBlock); ++j)
          visit(ids[i], ids[j]);
      }
    }
  }
}

}  // namespace cudasift::collection
