// A tracker's memory, and the steps of a frame.
#include "cudasift/tracker.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "correspondence/runner.hpp"
#include "cudasift/extractor.hpp"
#include "host/validate.hpp"

namespace cudasift {
namespace {

using detail::Access;

enum TrackColumn { kIds, kPoints, kAges };

// At most one track starts in a cell. With fewer cells, tracks must take weak corners; with more, they crowd
// on the strongest texture.
constexpr double kCellsATrack = 9;
constexpr int kMinCellSide = 4;

// A cell of the motion field is so many times as wide, and then holds about one track.
constexpr int kMotionCellSides = 3;

// The sigma at which tracks are described, in pixels.
constexpr float kDescribedScale = 2.5F;

int CheckedMaxTracks(const TrackerOptions& options) {
  detail::RequireCount("max_tracks", options.max_tracks, kMaxTracks);
  detail::RequireRange("max_tracks", options.max_tracks, 1, kMaxTracks);
  detail::RequireZeros("TrackerOptions", options.reserved);
  return options.max_tracks;
}

template <class T>
const T* OnGpu(const detail::Table& table, const T* resident) {
  return table.GetDevice().IsGpu() ? resident : nullptr;
}

}  // namespace

struct Tracker::State {
  State(int max_tracks, Device device)
      : describer({}, device),
        runner(detail::MakeRunner(device)),
        intake(detail::MakeIntake(device)),
        pool(device),
        list_memory(runner->NewScratch()),
        frame_memory(runner->NewScratch()) {
    runner->SetStream(describer.GetStream());
    list.max_seen = max_tracks;
    AllocateList();
    runner->Run(steps::ClearTracks{{}, list}, list.Capacity());
  }

  void AllocateList() {
    list_memory->Allocate([&](Carver& carver) {
      carver.Take(list.census, 1);
      carver.Take(list.tracks, list.Capacity());
      carver.Take(list.sightings, list.Capacity());
      carver.Take(list.patches, list.Capacity());
      carver.Take(list.outcomes, list.Capacity());
      carver.Take(next.advanced, list.Capacity());
      carver.Take(next.fates, list.Capacity());
      carver.Take(next.sources, list.Capacity());
      carver.Take(next.cells, list.Capacity());
      carver.Take(next.rows, list.Capacity());
      carver.Take(corners.histogram, steps::kRanks);
    });
  }

  // For the same size nothing moves.
  void AllocateFrames(const math::Region& region) {
    const int width = region.width;
    const int height = region.height;
    const double ideal_side = std::sqrt(1.0 * width * height / (kCellsATrack * list.max_seen));
    const int side = std::max(kMinCellSide, 2 * static_cast<int>(std::lround(ideal_side / 2)));
    corners.cells = {width, height, side};
    motion.cells = {width, height, kMotionCellSides * side};
    frames.region = {};  // in case memory runs out
    frame_memory->Allocate([&](Carver& carver) {
      frames.next.Allocate(width, height, carver);
      frames.last.Allocate(width, height, carver);
      strengths = frames.next.levels[1];
      carver.Take(strengths.pixels, static_cast<std::size_t>(strengths.width) * strengths.height);
      carver.Take(corners.owners, corners.cells.Count());
      carver.Take(corners.corners, corners.cells.Count());
      carver.Take(corners.ranks, corners.cells.Count());
      carver.Take(motion.motions, motion.cells.Count());
    });
    frames.region = region;
    list.width = width;
    list.height = height;
  }

  void Follow() {
    runner->Run(steps::FollowTracks{{}, list, frames}, list.Capacity());
    runner->Run(steps::MapMotion{{}, list, motion, corners.owners}, 1);
    runner->Run(steps::RetryTracks{{}, list, frames, motion, corners.cells}, list.Capacity());
    runner->Run(steps::JudgeView{{}, list, corners}, 1);
    runner->Run(steps::AdvanceTracks{{}, list, corners, frames.region, next}, list.Capacity());
  }

  void Replenish() {
    const steps::RowRuns runs(strengths, runner->RunLength());
    runner->Run(steps::MeasureCorners{{}, frames.next.levels[1], runs, strengths.pixels}, runs.count);
    runner->Run(steps::PickCorners{{}, list, corners, frames.region, strengths}, corners.cells.Count());
    runner->Run(steps::RankCorners{{}, corners}, corners.cells.Count());
    runner->Run(steps::OrderTracks{{}, list, corners, next}, 1);
    runner->Run(steps::PlaceTracks{{}, list, next, corners.corners, frames.next.levels[0]}, list.Capacity());
  }

  std::shared_ptr<detail::Table> NewTable() {
    return pool.Acquire({list.max_seen, {sizeof(std::int64_t), sizeof(math::Vec2), sizeof(int)}});
  }

  Tracks Write(std::shared_ptr<detail::Table> table) {
    const steps::TrackArrays out{table->Summaries(), table->Resident<std::int64_t>(kIds),
                                 table->Resident<math::Vec2>(kPoints), table->Resident<int>(kAges)};
    runner->Run(steps::WriteTracks{{}, list, next.rows, out}, list.Capacity());
    runner->MarkWritten(*table);
    return Access::Wrap<Tracks>(std::move(table));
  }

  // Whatever may run out of memory comes before the first step that changes the tracks.
  Tracks Track(const ImageView& checked) {
    auto table = NewTable();
    const Stream stream = runner->GetStream();
    const math::Source image = intake->AsGreys(intake->Load(checked, stream, false), stream);
    const steps::GreyPlane greys{static_cast<float*>(const_cast<void*>(image.pixels)), image.region.width,
                                 image.region.height};
    AllocateList();  // a graph that captures this call takes its share of the memory here
    AllocateFrames(image.region);
    detail::FillPyramid(*runner, greys, frames.next);
    Follow();
    Replenish();
    const steps::KeepFrame keep{{}, frames.next, frames.last.levels[0].pixels};
    runner->Run(keep, keep.Items());
    return Write(std::move(table));
  }

  Extractor describer;  // first, since the others work on its stream
  std::unique_ptr<detail::StepRunner> runner;
  std::unique_ptr<detail::Intake> intake;
  detail::TablePool pool;
  std::unique_ptr<detail::Scratch> list_memory;
  std::unique_ptr<detail::Scratch> frame_memory;

  steps::TrackList list{};
  steps::Succession next{};
  steps::FramePair frames{};
  steps::MotionField motion{};
  steps::CornerField corners{};
  steps::GreyPlane strengths{};
};

int Tracks::Size() const { return Values().GetSummary().rows; }
const std::int64_t* Tracks::Ids() const { return Values().Host<std::int64_t>(kIds); }
const float* Tracks::Points() const { return Values().Host<float>(kPoints); }
const int* Tracks::Ages() const { return Values().Host<int>(kAges); }
bool Tracks::Lost() const { return Values().GetSummary().inliers != 0; }

const std::int64_t* Tracks::DeviceIds() const {
  return OnGpu(Values(), Values().Resident<std::int64_t>(kIds));
}
const float* Tracks::DevicePoints() const { return OnGpu(Values(), Values().Resident<float>(kPoints)); }
const int* Tracks::DeviceAges() const { return OnGpu(Values(), Values().Resident<int>(kAges)); }
const int* Tracks::DeviceSize() const { return OnGpu(Values(), &Values().Summaries().resident->rows); }
const int* Tracks::DeviceLost() const { return OnGpu(Values(), &Values().Summaries().resident->inliers); }

Tracker::Tracker(const TrackerOptions& options, Device device)
    : state_(std::make_unique<State>(CheckedMaxTracks(options), device)) {}
Tracker::Tracker(Tracker&&) noexcept = default;
Tracker& Tracker::operator=(Tracker&&) noexcept = default;
Tracker::~Tracker() = default;

Tracks Tracker::Track(const ImageView& frame) {
  Tracks tracks = TrackAsync(frame);
  if (!gpu::IsCaptured(GetDevice(), GetStream())) tracks.Wait();
  return tracks;
}

Tracks Tracker::TrackAsync(const ImageView& frame) {
  const ImageView checked = detail::Checked(frame, {});
  try {
    return state_->Track(checked);
  } catch (...) {
    state_->runner->Drain();  // the caller's pixels are free again
    throw;
  }
}

Features Tracker::Describe() {
  gpu::RefuseCapture(GetDevice(), GetStream(), "the description of tracks, which waits for them");
  State& state = *state_;
  if (state.frames.region.width == 0) return {GetDevice(), 0, nullptr, nullptr};
  const Tracks tracks = state.Write(state.NewTable());
  std::vector<Keypoint> keypoints(tracks.Size());
  const float* points = tracks.Points();
  for (std::size_t i = 0; i < keypoints.size(); ++i)
    keypoints[i] = {points[2 * i], points[2 * i + 1], kDescribedScale};
  const steps::GreyPlane& greys = state.frames.last.levels[0];
  const ImageView view{greys.pixels,         greys.width,     greys.height, 0,
                       SampleType::kFloat32, Channels::kGrey, 255};
  return state.describer.Describe(view, keypoints.data(), tracks.Size(), Frames::kEstimate);
}

void Tracker::SetStream(Stream stream) {
  state_->describer.SetStream(stream);
  state_->runner->SetStream(stream);
}

Stream Tracker::GetStream() const { return state_->runner->GetStream(); }
Device Tracker::GetDevice() const { return state_->describer.GetDevice(); }

}  // namespace cudasift
