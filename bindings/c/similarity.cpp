// The similarity index.
#include "boundary.hpp"

using namespace cudasift;
using namespace cudasift::c;

struct cudasift_index {
  SimilarityIndex value;
};

namespace {

void WriteLists(const std::vector<SimilarList>& lists, int count, cudasift_similar* out) {
  for (const SimilarList& list : lists) {
    std::fill_n(out, count, cudasift_similar{-1, 0});
    for (std::size_t i = 0; i < list.size(); ++i) out[i] = {list[i].index, list[i].score};
    out += count;
  }
}

}  // namespace

cudasift_status cudasift_signature(const cudasift_features* features, cudasift_features** signature) {
  return Create(signature, [&] { return Signature(Require(features, "features").value); });
}

cudasift_status cudasift_index_create(int32_t device, cudasift_index** index) {
  return Create(index, [&] { return SimilarityIndex(ToDevice(device)); });
}

void cudasift_index_destroy(cudasift_index* index) { delete index; }

cudasift_status cudasift_index_add(cudasift_index* index, const cudasift_features* features,
                                   int32_t* number) {
  return Guarded([&] {
    const int added = Require(index, "index").value.Add(Require(features, "features").value);
    if (number != nullptr) *number = added;
  });
}

cudasift_status cudasift_index_most_similar(cudasift_index* index, int32_t count, int32_t first,
                                            cudasift_similar* similar) {
  return Guarded([&] {
    SimilarityIndex& value = Require(index, "index").value;
    if (first != value.Size()) Require(similar, "similar");
    WriteLists(value.MostSimilar(count, first), count, similar);
  });
}

cudasift_status cudasift_index_query(cudasift_index* index, cudasift_features* const* images,
                                     int32_t image_count, int32_t count, cudasift_similar* similar) {
  return Guarded([&] {
    RequireBatch(image_count);
    if (image_count > 0) Require(similar, "similar");
    std::vector<Features> values(image_count);
    for (int i = 0; i < image_count; ++i)
      values[i] = Require((&Require(images, "images"))[i], "one of images").value;
    WriteLists(Require(index, "index").value.Query(values, count), count, similar);
  });
}
