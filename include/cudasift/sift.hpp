// The whole C++ interface.
//
//   cudasift::Extractor extractor;
//   cudasift::Matcher matcher;
//   auto a = extractor.Extract({pixels_a, width, height});
//   auto b = extractor.Extract({pixels_b, width, height});
//   auto geometry = matcher.Verify(matcher.Match(a, b), cudasift::Model::kHomography);
#pragma once

#include "cudasift/cudasift_version.h"
#include "cudasift/device.hpp"
#include "cudasift/error.hpp"
#include "cudasift/extractor.hpp"
#include "cudasift/features.hpp"
#include "cudasift/geometry.hpp"
#include "cudasift/image.hpp"
#include "cudasift/image_matcher.hpp"
#include "cudasift/limits.hpp"
#include "cudasift/matcher.hpp"
#include "cudasift/matches.hpp"
#include "cudasift/options.hpp"
#include "cudasift/range.hpp"
#include "cudasift/similarity.hpp"
#include "cudasift/split.hpp"
#include "cudasift/tracker.hpp"
