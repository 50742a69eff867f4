#include "correspondence/structure/plan.hpp"

#include <algorithm>
#include <cmath>

namespace cudasift::detail {
namespace {

using math::Vec2;
using steps::kInA;
using steps::kInB;
using steps::Mat2;
using Images = std::array<steps::SearchedImage, 2>;

// A sweep's time grows with the fourth power of its cells, and finer ones find smaller things.
struct SweepRule {
  float cells;     // to an image's nominal side
  int half_steps;  // the scales reach so many half octaves to either side of the ratio of the images' sizes
  int shapes;
  int followed;
};

// Each round follows a smaller share of the hypotheses, and then comes the evidence.
constexpr std::array<float, 4> kFollowedShares = {1, 0.4F, 0.2F, 0.07F};

struct Rule {
  SweepRule upright;
  SweepRule turned;
  // To the first image's nominal side, in each round; 0 for none. The evidence is not taken from finer cells
  // than these fourth, where chance gives more than true pairs gain.
  std::array<float, 6> round_cells;
};

constexpr Rule kThorough = {{95, 3, 3, 21}, {66, 2, 6, 6}, {72, 103, 144, 206, 290, 0}};
constexpr Rule kExtreme = {{120, 4, 7, 63}, {80, 3, 6, 8}, {90, 125, 165, 206, 290, 380}};

// Most pairs are upright, and the many other rotations would win by chance.
constexpr float kUprightPrior = 1.3F;

constexpr float kMinCellSize = 1.5F;  // in pixels; smaller cells hold no more
constexpr float kMinCells = 12;       // to either side of an image
constexpr int kQuarterTurns = 4;

// Those of an upright image: as it is, narrower and wider, leaning, and a wall seen from either side.
Mat2 UprightShape(int i) {
  constexpr float kStretch = 1.195F;
  constexpr float kLean = math::kTau / 24;
  constexpr float kShear = 0.3F;
  const std::array<Mat2, steps::SweepFrames::kMaxViews> shapes = {steps::Identity(),
                                                                  Mat2{{1 / kStretch, 0}, {0, kStretch}},
                                                                  Mat2{{kStretch, 0}, {0, 1 / kStretch}},
                                                                  steps::Rotation(-kLean),
                                                                  steps::Rotation(kLean),
                                                                  Mat2{{1, -kShear}, {0, 1}},
                                                                  Mat2{{1, kShear}, {0, 1}}};
  return shapes.at(i);
}

float SideOf(const steps::SearchedImage& image) {
  return NominalSide(image.region.width, image.region.height);
}

int PatchesOver(float cells, int stride) {
  return (static_cast<int>(cells) - steps::kPatchCells) / stride + 1;
}

steps::Views ViewsUnder(int columns, int rows, int stride, int count) {
  steps::Views views{};
  views.width = (columns - 1) * stride + steps::kPatchCells;
  views.height = (rows - 1) * stride + steps::kPatchCells;
  views.count = count;
  return views;
}

// The second image shows the scene `scale` times as large as if both showed all of it. It gets larger cells
// and the first smaller ones, so that the work is the same at any scale.
void AddSweep(const Images& images, const SweepRule& rule, bool upright, float scale,
              SearchPlan::Kind& kind) {
  Vec2 sizes{SideOf(images[kInA]) / (rule.cells * std::sqrt(scale)),
             SideOf(images[kInB]) / rule.cells * std::sqrt(scale)};
  sizes = std::max(1.0F, kMinCellSize / std::min(sizes.x, sizes.y)) * sizes;
  const auto [size_a, size_b] = sizes;
  const Vec2 of_a = 2 / size_a * images[kInA].Centre();  // in cells
  const Vec2 of_b = 2 / size_b * images[kInB].Centre();
  if (std::min({of_a.x, of_a.y, of_b.x, of_b.y}) < kMinCells) return;

  Sweep sweep{};
  sweep.hypotheses = upright ? rule.shapes : kQuarterTurns * rule.shapes;
  sweep.prior = upright ? kUprightPrior : 1;
  sweep.geometry = {{images[kInA].Centre(), {}}, rule.shapes, images[kInB].Centre(), size_b};
  Vec2 shown{0, 0};
  for (int i = 0; i < rule.shapes; ++i) {
    const float angle = math::kTau * static_cast<float>(i) / static_cast<float>(sweep.hypotheses);
    const auto [u, v] = upright ? UprightShape(i) : steps::Rotation(angle);
    sweep.geometry.a.frames[i] = size_a * Inverse(Mat2{u, v});
    shown = {std::max(shown.x, std::abs(u.x) * of_a.x + std::abs(v.x) * of_a.y),
             std::max(shown.y, std::abs(u.y) * of_a.x + std::abs(v.y) * of_a.y)};
  }
  if (!upright) shown.x = shown.y = std::max(shown.x, shown.y) - steps::kPatchStride;  // but for the corners

  steps::SweepLayout& layout = sweep.layout;
  layout.columns = PatchesOver(shown.x + 1, steps::kPatchStride);
  layout.rows = PatchesOver(shown.y + 1, steps::kPatchStride);
  steps::Correlation& correlation = layout.correlation;
  const auto pooled = [](float cells) {
    return std::max(PatchesOver(cells, 2), steps::SweepLayout::kMinMapSide);
  };
  correlation.width = math::RoundUp(pooled(of_b.x), steps::Correlation::kQuad);
  correlation.height = pooled(of_b.y);
  correlation.patches.count = sweep.Peaks() + 2 * steps::SweepLayout::kMargin;
  correlation.places.count = correlation.PlaceColumns() * correlation.PlaceRows();
  sweep.views = {ViewsUnder(layout.columns, layout.rows, steps::kPatchStride, rule.shapes),
                 ViewsUnder(correlation.PlaceColumns(), correlation.PlaceRows(), 1, 1)};
  kind.sweeps.push_back(sweep);
  kind.hypotheses += sweep.hypotheses;
  kind.followed = std::min(kind.hypotheses, rule.followed);
}

steps::Refinement RoundOver(const steps::SearchedImage& image, float cells, int hypotheses) {
  steps::Refinement round{};
  round.hypotheses.count = hypotheses;
  round.cell_size = std::max(SideOf(image) / cells, kMinCellSize);
  const auto cells_over = [&](float half) {
    return math::RoundUp(static_cast<int>(2 * half / round.cell_size) + 1, steps::Refinement::kBlock);
  };
  round.views.width = cells_over(image.Centre().x);
  round.views.height = cells_over(image.Centre().y);
  round.views.count = 1 + hypotheses;
  round.origin = image.Centre() - round.cell_size * round.views.Centre();
  return round;
}

}  // namespace

float NominalSide(int width, int height) {
  constexpr float kMaxDiagonal = 1.7F;  // in nominal sides
  const Vec2 size{static_cast<float>(width), static_cast<float>(height)};
  return std::max(std::sqrt(size.x * size.y), Length(size) / kMaxDiagonal);
}

SearchPlan::SearchPlan(const Images& images, Effort effort) {
  const Rule& rule = effort == Effort::kExtreme ? kExtreme : kThorough;
  for (const bool upright : {true, false}) {
    const SweepRule& own = upright ? rule.upright : rule.turned;
    for (int step = -own.half_steps; step <= own.half_steps; ++step)
      AddSweep(images, own, upright, std::exp2(static_cast<float>(step) / 2), kinds.at(upright ? 0 : 1));
  }
  const int followed = kinds[0].followed + kinds[1].followed;
  if (followed == 0) return;
  for (std::size_t i = 0; i < rule.round_cells.size() && rule.round_cells.at(i) > 0; ++i) {
    const bool judged = i >= kFollowedShares.size();
    const int hypotheses =
        judged ? 1 : static_cast<int>(std::ceil(kFollowedShares.at(i) * static_cast<float>(followed)));
    rounds.push_back({RoundOver(images[kInA], rule.round_cells.at(i), hypotheses),
                      i == kFollowedShares.size() ? kMinEvidence : 0, i > 0});
  }
}

}  // namespace cudasift::detail
