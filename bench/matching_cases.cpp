#include <cmath>
#include <cstdint>

#include "cases.hpp"
#include "support/random.hpp"

namespace bench {
namespace {

using cudasift::Features;
using cudasift::kDescriptorSize;
using cudasift::Matches;
using cudasift::Model;

// The index of the feature among `rivals` that is nearest to one of `features`.
int Nearest(const Features& features, int index, const Features& rivals) {
  const std::uint8_t* query = features.Descriptors() + index * kDescriptorSize;
  const std::uint8_t* rival = rivals.Descriptors();
  std::pair best{INT32_MAX, -1};
  for (int i = 0, count = rivals.Size(); i < count; ++i, rival += kDescriptorSize) {
    int distance = 0;
    for (int bin = 0; bin < kDescriptorSize; ++bin)
      distance += (query[bin] - rival[bin]) * (query[bin] - rival[bin]);
    best = std::min(best, {distance, i});
  }
  return best.second;
}

// Real descriptors of two views, since the cost of the mutual check depends on how many pass the ratio test.
Row TimeMatching(Bench& bench, const std::string& frame, int size) {
  cudasift::Options options;
  options.max_features = size;
  options.threshold = 0;
  cudasift::Extractor extractor(options, bench.device);
  const auto features_of = [&](const support::Image& image) {
    std::vector<Features> all;
    for (const Placed& placed : Clip(image, bench.device)) {
      all.push_back(extractor.Extract(placed.view));
      Require(all.back().Size() == size, "each view fills the budget");
    }
    return all;
  };
  const std::vector<Features> firsts = features_of(bench.frames.Get(frame));
  const std::vector<Features> seconds = features_of(bench.frames.SecondView(frame));

  cudasift::Matcher matcher(bench.device);
  Matches matches;
  std::size_t turn = 0;
  Row row = bench.Time([&] {
    turn = (turn + 1) % firsts.size();
    matches = matcher.Match(firsts[turn], seconds[turn]);
    matches.Wait();
  });
  const Features& a = firsts.back();  // the frames that are not mirrored
  const Features& b = seconds.back();
  matches = matcher.Match(a, b);
  row.count = matches.Size();
  Require(row.count > size / 10, "a tenth of the features match");
  for (int i = 0; i < row.count; i += row.count / 32) {
    const cudasift::Match match = matches.Pairs()[i];
    Require(Nearest(a, match.a, b) == match.b && Nearest(b, match.b, a) == match.a,
            "a sample of the matches agrees with plain brute force");
  }
  return row;
}

// Every second match is wrong. The rest lie within half a pixel of a plane's view, or of a scene in depth.
Matches HalfRightMatches(cudasift::Matcher& matcher, Model model, int count) {
  constexpr int kWidth = 1920;
  constexpr int kHeight = 1080;
  const cudasift::Matrix3 view = support::ViewChange(kWidth, kHeight, 0.15, 1.1, 0.05);
  support::Random random(1);
  const auto anywhere = [&] { return cudasift::Keypoint{random.Real(0, kWidth), random.Real(0, kHeight)}; };
  const auto near = [&](double value) { return static_cast<float>(value) + random.Real(-0.5, 0.5); };
  std::vector<cudasift::Keypoint> a;
  std::vector<cudasift::Keypoint> b;
  for (int i = 0; i < count; ++i) {
    a.push_back(anywhere());
    const float parallax = model == Model::kFundamental ? random.Real(0, 100) : 0;
    const support::Point seen = support::Project(view, a[i].x + parallax, a[i].y);
    b.push_back(i % 2 == 0 ? cudasift::Keypoint{near(seen.x), near(seen.y)} : anywhere());
  }
  std::vector<std::uint8_t> descriptors(count * kDescriptorSize);
  for (std::uint8_t& bin : descriptors) bin = random.Byte() / 4;
  return matcher.Match(Features(matcher.GetDevice(), count, a.data(), descriptors.data()),
                       Features(matcher.GetDevice(), count, b.data(), descriptors.data()));
}

Row TimeVerification(const Bench& bench, Model model) {
  constexpr int kMatches = 4000;
  cudasift::Matcher matcher(bench.device);
  const Matches matches = HalfRightMatches(matcher, model, kMatches);
  Require(matches.Size() == kMatches, "equal descriptors match");
  cudasift::Geometry geometry;
  Row row = bench.Time([&] {
    geometry = matcher.Verify(matches, model);
    Require(geometry.Matrix().has_value(), "there is a model");
  });
  row.count = geometry.InlierCount();
  int misjudged = 0;
  for (int i = 0; i < kMatches; ++i) misjudged += geometry.Inliers()[i] == i % 2 ? 1 : 0;
  Require(misjudged < kMatches / 100, "99% of the matches are judged rightly");
  return row;
}

enum class Calls { kMade, kReplayed };

// A graph reads the same addresses at each replay, so each pair of frames has its own, as the buffers of a
// camera's ring would.
Row TimePair(Bench& bench, Calls calls) {
  const support::Image& first = bench.frames.Get("1080p");
  const std::vector<Placed> a = Clip(first, bench.device);
  const std::vector<Placed> b = Clip(bench.frames.SecondView("1080p"), bench.device);
  cudasift::Extractor extractor({}, bench.device);
  cudasift::Matcher matcher(bench.device);
  const auto queue = [&](std::size_t i) {
    const std::vector<Features> features = extractor.ExtractAsync(std::vector{a[i].view, b[i].view});
    return matcher.Verify(matcher.Match(features[0], features[1]), Model::kHomography);
  };
  std::vector<std::function<void()>> replays;
  std::vector<cudasift::Geometry> replayed;
  if (calls == Calls::kReplayed) {
    const auto stream = gpu::NewStream();
    extractor.SetStream(stream.get());
    matcher.SetStream(stream.get());
    for (std::size_t i = 0; i < a.size(); ++i)
      replays.push_back(gpu::Captured(stream, [&] { replayed.push_back(queue(i)); }));
  }
  cudasift::Geometry geometry;
  const auto verify = [&](std::size_t i) {
    if (calls == Calls::kReplayed) replays[i]();
    geometry = calls == Calls::kReplayed ? replayed[i] : queue(i);
    Require(geometry.Matrix().has_value(), "there is a model");
  };
  std::size_t turn = 0;
  Row row = bench.Time([&] { verify(turn++ % a.size()); });
  verify(a.size() - 1);  // the frames that are not mirrored
  row.count = geometry.InlierCount();
  const double error =
      support::CornerError(*geometry.Matrix(), SecondViewOf(first), first.width, first.height);
  Require(error < 1, "the corners are within a pixel of the truth");
  row.figures = {{"corner_error_px", error}};
  return row;
}

}  // namespace

std::vector<Case> MatchingCases() {
  return {
      {"match/2048", [](Bench& bench) { return TimeMatching(bench, "1080p", 2048); }},
      {"match/8192", [](Bench& bench) { return TimeMatching(bench, "1080p", 8192); }},
      {"match/32768", [](Bench& bench) { return TimeMatching(bench, "12mp", 32768); }},
      {"homography", [](Bench& bench) { return TimeVerification(bench, Model::kHomography); }},
      {"fundamental", [](Bench& bench) { return TimeVerification(bench, Model::kFundamental); }},
      {"pair/1080p", [](Bench& bench) { return TimePair(bench, Calls::kMade); }},
      {"pair/1080p-captured", [](Bench& bench) { return TimePair(bench, Calls::kReplayed); }, Runs::kOnGpu},
  };
}

}  // namespace bench
