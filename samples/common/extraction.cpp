#include "common/extraction.hpp"

#include "cudasift/split.hpp"

namespace samples {

void ExtractionFlags::AddTo(CommandLine& command_line, Extent extent) {
  ListPhotoOptions(*this, command_line);
  if (extent == Extent::kWhole) {
    ListWholePhotoOptions(*this, command_line);
    return;
  }
  max_scale = cudasift::SplitOptions().max_scale;
  command_line.Add("--max-scale", max_scale, 1, 1000, "The largest; the strips' overlap grows with it");
}

}  // namespace samples
