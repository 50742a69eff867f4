// Those of CudaSift's functions that need no GPU.
#include <algorithm>

#include "cudasift/cudaSiftH.h"
#include "host/classic/taps.hpp"
#include "host/validate.hpp"

namespace cudasift::classic {
namespace {

thread_local Octaves prepared;

}  // namespace

Octaves PreparedOctaves() { return prepared; }

math::LevelTaps Octaves::TapsOf(int octave) const {
  double base_blur = blur;
  for (int i = 0; i < math::TapSet(count - octave); ++i) base_blur = math::NextClassicBlur(base_blur);
  return math::ClassicTaps(base_blur);
}

}  // namespace cudasift::classic

void PrepareLaplaceKernels(int numOctaves, float initBlur, float* kernel) {
  using namespace cudasift;
  detail::RequireRange("numOctaves", numOctaves, 1, math::kMaxOctaves);
  detail::RequireRange("initBlur", initBlur, 0, 16);
  classic::prepared = {numOctaves, initBlur};
  for (int octave = 1; octave <= numOctaves && kernel != nullptr; ++octave) {
    const math::LevelTaps taps = classic::prepared.TapsOf(octave);
    for (int level = 0; level < math::ClassicLevels::kLevels; ++level) {
      std::copy_n(taps.level[level].at, math::ClassicLevels::Radius(level) + 1,
                  kernel + 192 * octave + 16 * level);
    }
  }
}

int iDivUp(int a, int b) { return a / b + (a % b != 0 ? 1 : 0); }
int iDivDown(int a, int b) { return a / b; }
int iAlignUp(int a, int b) { return iDivUp(a, b) * b; }
int iAlignDown(int a, int b) { return iDivDown(a, b) * b; }

CudaImage::CudaImage()
    : width(0),
      height(0),
      pitch(0),
      h_data(nullptr),
      d_data(nullptr),
      t_data(nullptr),
      d_internalAlloc(false),
      h_internalAlloc(false) {}
