#include "survey.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "cudasift/resources.hpp"
#include "support/images.hpp"
#include "support/random.hpp"
#include "threads.hpp"

namespace bench {
namespace {

namespace collection = cudasift::collection;

// In a photo's pixels. Photos overlap by 70% along a row and 65% across, so each shares ground with 34.
constexpr double kStepX = 0.3 * kSurveyWidth;
constexpr double kStepY = 0.35 * kSurveyHeight;
constexpr double kMargin = 1000;
constexpr double kTexel = 3;  // the finest detail of the ground
constexpr int kOctaves = 6;
constexpr int kQuality = 90;

// Noise of one amplitude at each octave.
cv::Mat Ground(cv::Size size) {
  cv::RNG random(1);
  cv::Mat ground;
  for (int octave = kOctaves - 1; octave >= 0; --octave) {
    cv::Mat noise((size.height >> octave) + 1, (size.width >> octave) + 1, CV_8S);
    random.fill(noise, cv::RNG::UNIFORM, -32, 33);
    if (ground.empty()) ground = cv::Mat(noise.size(), CV_8U, cv::Scalar(128));
    cv::resize(ground, ground, noise.size(), 0, 0, cv::INTER_CUBIC);
    cv::add(ground, noise, ground, cv::noArray(), CV_8U);
  }
  return ground;
}

// Each has its own heading, height, tilt, exposure and sensor noise.
cv::Mat Shoot(const cv::Mat& ground, const cv::Mat& grain, int column, int row, support::Random& random) {
  const double heading = (row % 2) * CV_PI + random.Real(-0.15F, 0.15F);
  const double zoom = random.Real(0.93F, 1.07F);
  const double tilt = random.Real(-0.04F, 0.04F);
  const double x = kMargin + column * kStepX + random.Real(-30, 30) - kSurveyWidth / 2.0;
  const double y = kMargin + row * kStepY + random.Real(-30, 30) - kSurveyHeight / 2.0;
  const cv::Matx33d view(support::ViewChange(kSurveyWidth, kSurveyHeight, heading, zoom, tilt).data());
  cv::Mat photo;
  cv::warpPerspective(ground, photo, cv::Matx33d(1, 0, x, 0, 1, y, 0, 0, kTexel) * view,
                      {kSurveyWidth, kSurveyHeight}, cv::INTER_LINEAR | cv::WARP_INVERSE_MAP);
  const cv::Rect part{random.Int(0, kSurveyWidth), random.Int(0, kSurveyHeight), kSurveyWidth, kSurveyHeight};
  cv::addWeighted(photo, random.Real(0.8F, 1), grain(part), 1, 0, photo);
  return photo;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> RenderSurvey(const collection::fs::path& folder, int photos,
                                                              int threads) {
  const int columns = static_cast<int>(std::ceil(std::sqrt(photos)));
  const cv::Mat ground = Ground({static_cast<int>((2 * kMargin + columns * kStepX) / kTexel),
                                 static_cast<int>((2 * kMargin + columns * kStepY) / kTexel)});
  cv::Mat grain(2 * kSurveyHeight, 2 * kSurveyWidth, CV_8U);
  cv::RNG(2).fill(grain, cv::RNG::NORMAL, 10, 2);

  std::vector<int> numbers(photos);
  std::iota(numbers.begin(), numbers.end(), 0);
  support::Random shuffle(3);
  for (int i = 1; i < photos; ++i) std::swap(numbers[i], numbers[shuffle.Int(0, i)]);
  const auto name = [&](int photo) { return std::to_string(numbers[photo]) + ".jpg"; };

  collection::MakeFolder(folder);
  cudasift::ParallelFor(
      threads > 0 ? threads : cudasift::CoreCount(), photos, [&](int photo, int /*worker*/) {
        support::Random random(photo);
        const collection::fs::path file = folder / name(photo);
        if (!cv::imwrite(file.string(), Shoot(ground, grain, photo % columns, photo / columns, random),
                         {cv::IMWRITE_JPEG_QUALITY, kQuality}))
          throw collection::FileError(file, "cannot be written");
      });

  std::vector<std::pair<std::string, std::string>> neighbours;
  for (int photo = 0; photo < photos; ++photo) {
    for (const auto& [right, down] : {std::pair{1, 0}, {-1, 1}, {0, 1}, {1, 1}}) {
      const int column = photo % columns + right;
      const int other = photo + right + down * columns;
      if (column >= 0 && column < columns && other < photos)
        neighbours.emplace_back(name(photo), name(other));
    }
  }
  return neighbours;
}

}  // namespace bench
