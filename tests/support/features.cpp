#include "support/features.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iostream>

namespace support {

using cudasift::Features;
using cudasift::kDescriptorSize;
using cudasift::Keypoint;

cudasift::Options Budget(int max_features, cudasift::Preset preset) {
  cudasift::Options options = cudasift::PresetOptions(preset);
  options.max_features = max_features;
  return options;
}

Features Extract(const cudasift::ImageView& image, const cudasift::Options& options) {
  return cudasift::Extractor(options, TestDevice()).Extract(image);
}

std::vector<Keypoint> KeypointsOf(const Features& features) {
  return {features.Keypoints(), features.Keypoints() + features.Size()};
}

bool IsPrefix(const Features& a, const Features& b) {
  const auto count = static_cast<std::size_t>(a.Size());
  if (a.Size() > b.Size()) return false;
  if (count == 0) return true;
  const auto same = [&](const void* x, const void* y, std::size_t row) {
    return std::memcmp(x, y, count * row) == 0;
  };
  return same(a.Keypoints(), b.Keypoints(), sizeof(Keypoint)) &&
         (!a.HasDescriptors() || same(a.Descriptors(), b.Descriptors(), kDescriptorSize));
}

bool SameBytes(const Features& a, const Features& b) { return a.Size() == b.Size() && IsPrefix(a, b); }

double Cosine(const Features& a, int i, const Features& b, int j) {
  const std::uint8_t* x = a.Descriptors() + i * kDescriptorSize;
  const std::uint8_t* y = b.Descriptors() + j * kDescriptorSize;
  double xy = 0;
  double xx = 0;
  double yy = 0;
  for (int k = 0; k < kDescriptorSize; ++k) {
    xy += x[k] * y[k];
    xx += x[k] * x[k];
    yy += y[k] * y[k];
  }
  return xy / std::sqrt(xx * yy);
}

double ShareFound(const Features& a, const Features& b, double pixels, double cosine) {
  const std::vector<Keypoint> from = KeypointsOf(a);
  const std::vector<Keypoint> to = KeypointsOf(b);
  int found = 0;
  for (std::size_t i = 0; i < from.size(); ++i) {
    for (std::size_t j = 0; j < to.size(); ++j) {
      if (std::abs(from[i].x - to[j].x) > pixels ||
          std::hypot(from[i].x - to[j].x, from[i].y - to[j].y) > pixels)
        continue;
      if (Cosine(a, static_cast<int>(i), b, static_cast<int>(j)) < cosine) continue;
      ++found;
      break;
    }
  }
  return static_cast<double>(found) / a.Size();
}

bool AreSound(const Features& features, int width, int height) {
  const std::uint8_t* bytes = features.Descriptors();
  for (const Keypoint& point : KeypointsOf(features)) {
    const bool inside = point.x >= 0 && point.x <= width - 1 && point.y >= 0 && point.y <= height - 1;
    const float area = point.shape[0] * point.shape[3] - point.shape[1] * point.shape[2];
    const bool finite =
        std::isfinite(point.scale) && std::isfinite(point.response) && std::abs(area - 1) < 1e-3;
    const auto [low, high] = std::minmax_element(bytes, bytes + kDescriptorSize);
    if (!(inside && finite && point.scale > 0 && point.angle >= 0 && point.angle < 2 * M_PI && *low < *high))
      return false;
    bytes += kDescriptorSize;
  }
  return true;
}

int CountCorrect(const Features& a, const Features& b, const cudasift::Matches& matches,
                 const cudasift::Matrix3& truth) {
  const auto correct = [&](const cudasift::Match& match) {
    const Point seen = Project(truth, a.Keypoints()[match.a].x, a.Keypoints()[match.a].y);
    return std::hypot(seen.x - b.Keypoints()[match.b].x, seen.y - b.Keypoints()[match.b].y) < 2;
  };
  return static_cast<int>(std::count_if(matches.Pairs(), matches.Pairs() + matches.Size(), correct));
}

bool Fails(cudasift::ErrorCode code, const char* words, const std::function<void()>& work) {
  try {
    work();
  } catch (const cudasift::Error& error) {
    if (error.Code() == code && std::strstr(error.what(), words) != nullptr) return true;
    std::cerr << "another error: " << error.what() << '\n';
  }
  return false;
}

std::vector<double> Errors(const cudasift::PointMatches& found, const cudasift::Matrix3& truth) {
  std::vector<double> errors;
  for (int i = 0; i < found.Size(); ++i) {
    const Point to = Project(truth, found.PointsA()[2 * i], found.PointsA()[2 * i + 1]);
    errors.push_back(std::hypot(to.x - found.PointsB()[2 * i], to.y - found.PointsB()[2 * i + 1]));
  }
  std::sort(errors.begin(), errors.end());
  return errors;
}

int CountWithin(const cudasift::PointMatches& found, const cudasift::Matrix3& truth, double pixels) {
  const std::vector<double> errors = Errors(found, truth);
  return static_cast<int>(std::lower_bound(errors.begin(), errors.end(), pixels) - errors.begin());
}

bool SamePoints(const cudasift::PointMatches& a, const cudasift::PointMatches& b) {
  const int count = a.Size();
  return count == b.Size() && std::equal(a.PointsA(), a.PointsA() + 2 * count, b.PointsA()) &&
         std::equal(a.PointsB(), a.PointsB() + 2 * count, b.PointsB()) &&
         std::equal(a.Scores(), a.Scores() + count, b.Scores());
}

}  // namespace support
