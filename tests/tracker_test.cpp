// The tracker, on rendered videos in which every point's true place is known.
#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>
#include <vector>

#include "support/features.hpp"

using namespace cudasift;
using support::Image;

namespace {

constexpr int kWidth = 320;
constexpr int kHeight = 240;
constexpr int kTracks = 300;

const Image& Scene() {
  static const Image scene = support::Texture(2 * kWidth, 2 * kHeight);
  return scene;
}

// From the scene to a frame that shows its middle.
Matrix3 Pan(double x, double y = 0, double angle = 0, double zoom = 1) {
  Matrix3 view = support::ViewChange(Scene().width, Scene().height, angle, zoom);
  view[2] += x - kWidth / 2.0;
  view[5] += y - kHeight / 2.0;
  return view;
}

Image Film(const Matrix3& camera, double gain = 1, double offset = 0) {
  const Image view = support::Warp(Scene(), camera);
  return support::Paint(kWidth, kHeight, [&](int x, int y) { return gain * view.At(x, y) + offset; });
}

Image Covered(const Image& frame, int left, int right) {
  return support::Paint(kWidth, kHeight,
                        [&](int x, int y) { return x >= left && x < right ? 90 : frame.At(x, y); });
}

Tracker NewTracker(int max_tracks = kTracks) { return Tracker({max_tracks}, TestDevice()); }

support::Point PointOf(const Tracks& tracks, int row) {
  return {tracks.Points()[2 * row], tracks.Points()[2 * row + 1]};
}

int CountBetween(const Tracks& tracks, double left, double right) {
  int count = 0;
  for (int i = 0; i < tracks.Size(); ++i)
    count += PointOf(tracks, i).x >= left && PointOf(tracks, i).x < right;
  return count;
}

// Sorted: how far each track of a video's first frame, which Pan(0) filmed, is from its true place.
std::vector<double> Errors(const Tracks& first, const Tracks& last, const Matrix3& camera) {
  std::vector<double> errors;
  for (int i = 0; i < last.Size() && last.Ids()[i] < first.Size(); ++i) {
    const support::Point start = PointOf(first, static_cast<int>(last.Ids()[i]));
    const support::Point truth = support::Project(camera, start.x + kWidth / 2.0, start.y + kHeight / 2.0);
    errors.push_back(std::hypot(truth.x - PointOf(last, i).x, truth.y - PointOf(last, i).y));
  }
  std::sort(errors.begin(), errors.end());
  return errors;
}

bool AreSame(const Tracks& a, const Tracks& b) {
  const int size = a.Size();
  return size > 0 && size == b.Size() && std::equal(a.Ids(), a.Ids() + size, b.Ids()) &&
         std::equal(a.Points(), a.Points() + 2 * size, b.Points()) &&
         std::equal(a.Ages(), a.Ages() + size, b.Ages());
}

bool AreAllNew(const Tracks& tracks, const Tracks& before) {
  return tracks.Size() > 0 && tracks.Ids()[0] > before.Ids()[before.Size() - 1] &&
         std::count(tracks.Ages(), tracks.Ages() + tracks.Size(), 0) == tracks.Size();
}

}  // namespace

TEST_CASE("Tracks do not drift while the camera turns and zooms, and the exposure flickers", "[tracker]") {
  constexpr int kFrames = 20;
  const double growth = GENERATE(1.015, 0.99);
  Tracker tracker = NewTracker();
  const Tracks first = tracker.Track(Film(Pan(0)).View());
  REQUIRE(first.Size() == kTracks);
  CHECK_FALSE(first.Lost());
  Tracks last;
  Matrix3 camera{};
  for (int k = 1; k <= kFrames; ++k) {
    camera = Pan(15 * std::sin(k / 2.0), 0.5 * k, 0.03 * k, std::pow(growth, k));
    last = tracker.Track(Film(camera, k % 2 == 0 ? 0.9 : 0.5, k % 3 * 10).View());
    REQUIRE_FALSE(last.Lost());
    REQUIRE(last.Size() == kTracks);
    REQUIRE(std::adjacent_find(last.Ids(), last.Ids() + kTracks, std::greater_equal()) ==
            last.Ids() + kTracks);
  }
  const std::vector<double> errors = Errors(first, last, camera);
  REQUIRE(errors.size() > 130);
  CHECK(errors[errors.size() / 2] < 0.1);
  CHECK(errors.back() < 1);
  CHECK(last.Ages()[0] == kFrames);
}

TEST_CASE("A camera that stands still keeps every track in its place", "[tracker]") {
  const int max_tracks = GENERATE(1, 7, kTracks);
  Tracker tracker = NewTracker(max_tracks);
  const Image frame = Film(Pan(0));
  const Tracks first = tracker.Track(frame.View());
  Tracks last;
  for (int k = 0; k < 10; ++k) last = tracker.Track(frame.View());
  const std::vector<double> errors = Errors(first, last, Pan(0));
  REQUIRE(errors.size() == static_cast<std::size_t>(max_tracks));
  CHECK(errors.back() < 0.01);
}

TEST_CASE("Tracks follow a jump, and a sudden stop", "[tracker]") {
  Tracker tracker = NewTracker();
  const Tracks first = tracker.Track(Film(Pan(0)).View());
  for (const double x : {25, 65, 65, 40}) {
    const std::vector<double> errors = Errors(first, tracker.Track(Film(Pan(x)).View()), Pan(x));
    REQUIRE(errors.size() > 200);
    CHECK(errors.back() < 0.5);
  }
}

TEST_CASE("A hidden track comes back after 5 frames, but not after 6", "[tracker]") {
  const int hidden = GENERATE(5, 6);
  Tracker tracker = NewTracker();
  const Tracks first = tracker.Track(Film(Pan(0)).View());
  const auto sway = [](int k) { return Pan(k % 2 * 4, k, 0.01 * k); };
  for (int k = 1; k <= hidden; ++k)
    CHECK(CountBetween(tracker.Track(Covered(Film(sway(k)), 110, 210).View()), 120, 200) == 0);
  const Tracks last = tracker.Track(Film(sway(hidden + 1)).View());
  int back = 0;
  for (int i = 0; i < last.Size(); ++i)
    back += std::abs(PointOf(last, i).x - 160) < 30 && last.Ages()[i] == hidden + 1;
  CHECK((hidden == 5 ? back > 0.8 * CountBetween(first, 130, 190) : back == 0));
  CHECK(last.Size() <= kTracks);
  const std::vector<double> errors = Errors(first, last, sway(hidden + 1));
  CHECK(errors[errors.size() * 9 / 10] < 0.3);
  CHECK(errors.back() < 2);  // the cover's outline pulls at the patches that it crosses
}

TEST_CASE("New tracks fill the empty parts of the frame, also where the contrast is lower", "[tracker]") {
  Tracker tracker = NewTracker();
  const Image frame = Film(Pan(0));
  const Image uneven = support::Paint(
      kWidth, kHeight, [&](int x, int y) { return frame.At(x, y) * (x < kWidth / 2 ? 1 : 0.6); });
  CHECK(CountBetween(tracker.Track(uneven.View()), kWidth / 2.0, kWidth) > kTracks / 5);

  tracker = NewTracker();
  Tracks last;
  for (int k = 0; k <= 6; ++k) last = tracker.Track(Film(Pan(15 * k)).View());
  CHECK(CountBetween(last, 0, 90) > kTracks / 5);
}

TEST_CASE("A part that comes into view gets tracks, though all are in use", "[tracker]") {
  Tracker tracker = NewTracker();
  const Image frame = Film(Pan(0));
  const Tracks first = tracker.Track(Covered(frame, 0, 160).View());
  REQUIRE(first.Size() == kTracks);
  const Tracks second = tracker.Track(frame.View());
  CHECK(CountBetween(second, 0, 140) > kTracks / 10);
  CHECK(Errors(first, second, Pan(0)).size() > 0.7 * kTracks);
  const Tracks third = tracker.Track(frame.View());
  CHECK(third.Ages()[third.Size() - 1] == 1);  // and that settles it
}

TEST_CASE("A cut, a blank frame or another size ends all tracks, and says so", "[tracker]") {
  Tracker tracker = NewTracker();
  const Image frame = Film(Pan(0));
  Tracks before = tracker.Track(frame.View());
  for (const Image& next :
       {support::Texture(kWidth, kHeight, 2), frame, support::Mirror(frame), Scene(), frame}) {
    const Tracks after = tracker.Track(next.View());
    CHECK(after.Lost());
    CHECK(AreAllNew(after, before));
    before = tracker.Track(next.View());
    CHECK_FALSE(before.Lost());
  }
  const Image black(kWidth, kHeight);
  const Tracks none = tracker.Track(black.View());
  CHECK((none.Lost() && none.Size() == 0 && none.Ids() == nullptr));
  CHECK_FALSE(tracker.Track(black.View()).Lost());
  CHECK(AreAllNew(tracker.Track(frame.View()), before));
}

TEST_CASE("A dim and noisy view is not lost", "[tracker]") {
  Tracker tracker = NewTracker();
  const Image frame = Film(Pan(0), 0.15);
  for (std::uint32_t seed = 1; seed <= 4; ++seed) {
    const Image noise = support::Noise(kWidth, kHeight, seed);
    const Image noisy =
        support::Paint(kWidth, kHeight, [&](int x, int y) { return frame.At(x, y) + noise.At(x, y) / 48; });
    const Tracks tracks = tracker.Track(noisy.View());
    CHECK((tracks.Size() == kTracks && !tracks.Lost()));
  }
}

TEST_CASE("A caption that stays does not hide a cut", "[tracker]") {
  const auto captioned = [](const Image& frame) {
    return support::Paint(
        kWidth, kHeight, [&](int x, int y) { return y < 50 && x < 200 ? Scene().At(x, y) : frame.At(x, y); });
  };
  Tracker tracker = NewTracker();
  tracker.Track(captioned(Film(Pan(0))).View());
  CHECK_FALSE(tracker.Track(captioned(Film(Pan(5))).View()).Lost());
  CHECK(tracker.Track(captioned(support::Texture(kWidth, kHeight, 2)).View()).Lost());
}

TEST_CASE("A mask and holes hide tracks, and none starts there", "[tracker]") {
  const bool by_mask = GENERATE(true, false);
  const Image frame = Film(Pan(0));
  const Image mask = support::Paint(kWidth, kHeight, [](int x, int /*y*/) { return x >= 100; });
  const auto holed =
      support::Paint<float>(kWidth, kHeight, [&](int x, int y) { return x >= 100 ? frame.At(x, y) : NAN; });
  ImageView view = by_mask ? frame.View() : holed.View();
  if (by_mask) view.mask = mask.pixels.data();
  CHECK(CountBetween(NewTracker().Track(view), 0, 99.5) == 0);

  Tracker tracker = NewTracker();
  const Tracks first = tracker.Track(frame.View());
  const Tracks masked = tracker.Track(view);
  CHECK((CountBetween(masked, 0, 99.5) == 0 && masked.Size() == kTracks && !masked.Lost()));
  CHECK(Errors(first, tracker.Track(frame.View()), Pan(0)).size() > 0.95 * kTracks);
}

TEST_CASE("A mask over most of a still view does not lose it", "[tracker]") {
  const Image frame = Film(Pan(0));
  const Image mask = support::Paint(kWidth, kHeight, [](int x, int /*y*/) { return x < 40; });
  Tracker tracker = NewTracker();
  ImageView view = frame.View();
  tracker.Track(view);
  tracker.Track(view);
  view.mask = mask.pixels.data();
  CHECK_FALSE(tracker.Track(view).Lost());
}

TEST_CASE("Tracks go on when the type of the pixels changes", "[tracker]") {
  Tracker tracker = NewTracker();
  const Tracks first = tracker.Track(Film(Pan(0)).View());
  const Image frame = Film(Pan(3));
  const auto thermal = support::Paint<std::uint16_t>(
      kWidth, kHeight, [&](int x, int y) { return 29000 + 2 * frame.At(x, y); });
  const Image colour = support::Paint(3 * kWidth, kHeight, [&](int x, int y) { return frame.At(x / 3, y); });
  const Image doubled =
      support::Paint(2 * kWidth, 2 * kHeight, [&](int x, int y) { return frame.At(x / 2, y / 2); });
  ImageView resized = doubled.View();
  resized.resized_width = kWidth;
  resized.resized_height = kHeight;
  for (const ImageView& view :
       {ImageView{thermal.pixels.data(), kWidth, kHeight, 0, SampleType::kUint16},
        {colour.pixels.data(), kWidth, kHeight, 0, SampleType::kUint8, Channels::kBgr},
        resized}) {
    const std::vector<double> errors = Errors(first, tracker.Track(view), Pan(3));
    REQUIRE(errors.size() > 0.9 * kTracks);
    CHECK(errors[errors.size() / 2] < 0.1);
  }
}

TEST_CASE("The same frames give the same tracks, with or without a wait or a description", "[tracker]") {
  std::vector<Image> frames;
  frames.reserve(6);
  for (int k = 0; k < 6; ++k) frames.push_back(Covered(Film(Pan(7 * k, k, 0.02 * k)), 50 * k, 50 * k + 60));
  Tracker one({kTracks}, TestDevice().IsGpu() ? TestDevice() : Device::Cpu(1));
  Tracker other = NewTracker();
  std::vector<Tracks> queued;
  queued.reserve(frames.size());
  for (const Image& frame : frames) queued.push_back(other.TrackAsync(frame.View()));
  for (std::size_t k = 0; k < frames.size(); ++k) {
    CHECK(AreSame(one.Track(frames[k].View()), queued[k]));
    CHECK(one.Describe().Size() == queued[k].Size());
  }
}

TEST_CASE("Descriptors recognise the tracks after the view was lost", "[tracker]") {
  Tracker tracker = NewTracker();
  CHECK(tracker.Describe().Size() == 0);
  const Tracks first = tracker.Track(Film(Pan(0)).View());
  const Features before = tracker.Describe();
  REQUIRE(before.Size() == first.Size());
  CHECK(before.Keypoints()[kTracks - 1].x == PointOf(first, kTracks - 1).x);
  REQUIRE(tracker.Track(Film(Pan(0, 0, 2, 1.1)).View()).Lost());
  const Features after = tracker.Describe();
  const Matches matches = Matcher(TestDevice()).Match(before, after);
  CHECK(support::CountCorrect(before, after, matches, support::ViewChange(kWidth, kHeight, 2, 1.1)) > 30);
}

TEST_CASE("A tracker takes frames of any size, and refuses bad arguments", "[tracker]") {
  Tracker tracker = NewTracker(5000);
  for (const auto& [width, height] : {std::pair(1, 1), {2, 300}, {300, 3}, {17, 17}, {20, 90}, {41, 39}}) {
    for (const std::uint32_t seed : {1, 1, 2}) {
      const Tracks tracks = tracker.Track(support::Noise(width, height, seed).View());
      CHECK(CountBetween(tracks, 0, width) == tracks.Size());
    }
  }
  const Image frame = Film(Pan(0));
  tracker.Track(frame.View());
  CHECK(support::Fails(ErrorCode::kInvalidArgument, "", [&] { tracker.Track({nullptr, kWidth, kHeight}); }));
  CHECK(tracker.Track(frame.View()).Ages()[0] == 1);
  CHECK(support::Fails(ErrorCode::kInvalidArgument, "max_tracks", [] { NewTracker(0); }));
  CHECK(support::Fails(ErrorCode::kLimitExceeded, "max_tracks", [] { NewTracker(kMaxTracks + 1); }));
  CHECK((Tracks().Size() == 0 && !Tracks().Lost() && Tracks().DeviceSize() == nullptr));
}
