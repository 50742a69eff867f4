// Matching in batches, for the k nearest and within a gate, and the similarity index.
#include <algorithm>
#include <cmath>

#include "cases.hpp"

namespace bench {
namespace {

using cudasift::Features;
using cudasift::Matcher;
using cudasift::Matches;

// The features of a frame and of its second view.
struct Views {
  Views(Bench& bench, int size) : truth(SecondViewOf(bench.frames.Get(size > 8192 ? "12mp" : "1080p"))) {
    const std::string frame = size > 8192 ? "12mp" : "1080p";
    cudasift::Options options;
    options.max_features = size;
    options.threshold = 0;
    cudasift::Extractor extractor(options, bench.device);
    a = extractor.Extract(bench.frames.Get(frame).View());
    b = extractor.Extract(bench.frames.SecondView(frame).View());
    Require(a.Size() == size && b.Size() == size, "both views fill the budget");
  }

  // Moves one keypoint of the second view far from all others.
  void AddStray() {
    std::vector<cudasift::Keypoint> points(b.Keypoints(), b.Keypoints() + b.Size());
    points.front().x = points.front().y = 60000;
    b = Features(b.GetDevice(), b.Size(), points.data(), b.Descriptors());
  }

  [[nodiscard]] support::Point Predicted(int feature) const {
    return support::Project(truth, a.Keypoints()[feature].x, a.Keypoints()[feature].y);
  }

  void RequireCorrect(const Matches& matches) const {
    const auto correct =
        std::count_if(matches.Pairs(), matches.Pairs() + matches.Size(), [&](const auto& match) {
          const support::Point at = Predicted(match.a);
          return std::hypot(at.x - b.Keypoints()[match.b].x, at.y - b.Keypoints()[match.b].y) < 3;
        });
    Require(correct > a.Size() / 10, "a tenth of the features have their true match");
  }

  cudasift::Matrix3 truth;
  Features a;
  Features b;
};

Row TimeCall(const Bench& bench, const Views& views, const std::function<Matches(Matcher&)>& call,
             int items = 1) {
  Matcher matcher(bench.device);
  Matches matches;
  Row row = bench.Time(
      [&] {
        matches = call(matcher);
        matches.Wait();
      },
      items);
  row.count = matches.Size();
  views.RequireCorrect(matches);
  return row;
}

// By COLMAP's rule, and with the matches read on the host.
Row TimeMatchBatch(Bench& bench) {
  const Views views(bench, 8192);
  const int count = bench.device.IsGpu() ? 256 : 4;
  const std::vector<std::pair<Features, Features>> pairs(count, {views.a, views.b});
  return TimeCall(
      bench, views,
      [&](Matcher& matcher) {
        const std::vector<Matches> all =
            matcher.Match(pairs, {0.8F, 0.7F, true, cudasift::Metric::kAngle, true});
        for (const Matches& each : all) Require(each.Pairs() != nullptr, "each pair has matches");
        return all.back();
      },
      count);
}

Row TimeKnn(Bench& bench, int k) {
  const Views views(bench, 8192);
  return TimeCall(bench, views, [&](Matcher& matcher) { return matcher.MatchKnn(views.a, views.b, k); });
}

// The predictions are in host memory, and 5 pixels off.
Row TimeNear(Bench& bench, int size, bool stray = false) {
  Views views(bench, size);
  if (stray) views.AddStray();
  std::vector<float> predicted;
  for (int i = 0; i < size; ++i) {
    const support::Point at = views.Predicted(i);
    predicted.insert(predicted.end(), {static_cast<float>(at.x + 3), static_cast<float>(at.y - 4)});
  }
  return TimeCall(bench, views, [&](Matcher& matcher) {
    return matcher.MatchNear(views.a, views.b, {15, predicted.data()});
  });
}

Row TimeConsensus(Bench& bench, bool stray) {
  Views views(bench, 8192);
  if (stray) views.AddStray();
  return TimeCall(bench, views, [&](Matcher& matcher) { return matcher.MatchByConsensus(views.a, views.b); });
}

// For a plane's views, any epipole e gives a fundamental matrix [e]x H. This one lies far off, on a slant.
Row TimeEpipolar(Bench& bench) {
  const Views views(bench, 8192);
  const cudasift::Matrix3& h = views.truth;
  cudasift::Guide guide{cudasift::Model::kFundamental};
  for (int i = 0; i < 3; ++i) {
    guide.matrix[i] = h[6 + i];
    guide.matrix[3 + i] = -3 * h[6 + i];
    guide.matrix[6 + i] = 3 * h[3 + i] - h[i];
  }
  return TimeCall(bench, views,
                  [&](Matcher& matcher) { return matcher.MatchGuided(views.a, views.b, guide); });
}

// Image 2 i has the features of one part of the frame, and image 2 i + 1 those of the same part of the second
// view. There are 64 parts, and then they repeat.
Row TimeSimilarity(Bench& bench, bool one_query) {
  constexpr int kSize = cudasift::kSignatureSize;
  constexpr int kParts = 64;
  const Views views(bench, kParts * kSize);
  std::vector<std::pair<double, int>> order[2];
  for (int i = 0; i < views.a.Size(); ++i) {
    order[0].emplace_back(views.Predicted(i).y, i);
    order[1].emplace_back(views.b.Keypoints()[i].y, i);
  }
  for (auto& each : order) std::sort(each.begin(), each.end());
  const auto image = [&](int number) {
    std::vector<std::uint8_t> bytes;
    for (int i = 0; i < kSize; ++i) {
      const int row = order[number % 2][number / 2 % kParts * kSize + i].second;
      const std::uint8_t* from =
          (number % 2 == 0 ? views.a : views.b).Descriptors() + row * cudasift::kDescriptorSize;
      bytes.insert(bytes.end(), from, from + cudasift::kDescriptorSize);
    }
    return Features(cudasift::Device::Cpu(), kSize, nullptr, bytes.data());
  };

  cudasift::SimilarityIndex index(bench.device);
  const int count = bench.device.IsGpu() ? 1024 : 64;
  for (int i = 0; i < count; ++i) index.Add(image(i));
  const Features query = image(0);
  cudasift::SimilarList list;
  Row row = bench.Time([&] { list = one_query ? index.Query(query, 20) : index.MostSimilar(20)[0]; });
  row.count = count;
  const auto other =
      std::find_if(list.begin(), list.end(), [](const auto& each) { return each.index % (2 * kParts) != 0; });
  Require(other != list.end() && other->index % 2 == 1,
          "after its copies, an image is most like the second view");
  return row;
}

}  // namespace

std::vector<Case> SearchCases() {
  return {
      {"match/8192-batch", TimeMatchBatch},
      {"match/8192-knn2", [](Bench& bench) { return TimeKnn(bench, 2); }},
      {"match/8192-knn4", [](Bench& bench) { return TimeKnn(bench, 4); }},
      {"match/8192-epipolar", TimeEpipolar},
      {"match/8192-near", [](Bench& bench) { return TimeNear(bench, 8192); }},
      {"match/8192-near-stray", [](Bench& bench) { return TimeNear(bench, 8192, true); }},
      {"match/8192-consensus", [](Bench& bench) { return TimeConsensus(bench, false); }},
      {"match/8192-consensus-stray", [](Bench& bench) { return TimeConsensus(bench, true); }},
      {"match/32768-near", [](Bench& bench) { return TimeNear(bench, 32768); }},
      {"similar/all", [](Bench& bench) { return TimeSimilarity(bench, false); }},
      {"similar/query", [](Bench& bench) { return TimeSimilarity(bench, true); }},
  };
}

}  // namespace bench
