#include "correspondence/structure/structure_search.hpp"

#include <algorithm>
#include <utility>

namespace cudasift::detail {
namespace {

using steps::kInA;
using steps::kInB;

// A sweep's places are pooled, and so less exact. Its patches hardly overlap.
constexpr steps::Agreement kSweepAgreement = {3, 0};
constexpr steps::Agreement kRoundAgreement = {1.2F, 1};

// Nominal sides. From an image of up to the first, a pyramid has all the levels that the search reads. The
// fill is found in a level of up to the second.
constexpr float kMaxBaseSide = 2048;
constexpr float kMaxFillSide = 256;

int FirstLevelWithin(const steps::GreyPyramid& pyramid, float side) {
  int level = 0;
  while (level + 1 < steps::GreyPyramid::kLevels &&
         NominalSide(pyramid.levels[level].width, pyramid.levels[level].height) > side)
    ++level;
  return level;
}

void CarveViews(Carver& carver, steps::Views& views) {
  const auto count = static_cast<std::size_t>(views.count);
  carver.Take(views.samples, count * views.SampleColumns() * views.SampleRows());
  carver.Take(views.cells, count * views.Area());
  carver.Take(views.blurred, count * views.Area());
  carver.Take(views.floors, count);
}

void CarvePatches(Carver& carver, steps::PatchSet& set) {
  carver.Take(set.bytes, static_cast<std::size_t>(set.count) * kDescriptorSize);
  carver.Take(set.offsets, set.count);
  carver.Take(set.energies, set.count);
}

}  // namespace

void StructureSearch::Prepare(steps::ImageSide side, ImageFeatures& image) {
  steps::SearchedImage& searched = images_.at(side);
  searched.pyramid = image.Pyramid();
  const int skipped = FirstLevelWithin(searched.pyramid, kMaxBaseSide);
  const steps::GreyPlane base = searched.pyramid.levels[skipped];
  of_image_.at(side)->Allocate([&](Carver& carver) {
    if (skipped > 0) searched.pyramid.Allocate(base.width, base.height, carver);
    carver.Take(searched.unfilled, base.width + base.height);
  });
  if (skipped > 0) FillPyramid(runner_, base, searched.pyramid);
  searched.zoom = math::PowerOfTwo(-skipped);
  const int small = FirstLevelWithin(searched.pyramid, kMaxFillSide);
  searched.small = searched.pyramid.levels[small];
  searched.small_zoom = math::PowerOfTwo(-skipped - small);
  runner_.Run(steps::FindFill{{}, searched.small, searched.unfilled},
              searched.small.width + searched.small.height);
}

void StructureSearch::MakeCells(const steps::Views& views) {
  const int cells = views.count * views.Area();
  runner_.Run(steps::PoolGradients{{}, views}, cells);
  runner_.Run(steps::BlurCellRows{{}, views}, cells);
  runner_.Run(steps::FindFloors{{}, views}, views.count);
  runner_.Run(steps::NormaliseCells{{}, views}, cells);
}

void StructureSearch::Run(Sweep sweep, steps::Peak* peaks, steps::Hypothesis* hypotheses,
                          steps::MeanScores* means) {
  steps::SweepLayout& layout = sweep.layout;
  steps::Correlation& correlation = layout.correlation;
  const int patches = correlation.patches.count;
  of_stage_->Allocate([&](Carver& carver) {
    for (steps::Views& views : sweep.views) CarveViews(carver, views);
    CarvePatches(carver, correlation.patches);
    CarvePatches(carver, correlation.places);
    carver.Take(correlation.maps, layout.MapOf(patches));
    carver.Take(layout.sums, layout.MapOf(patches));
  });
  const steps::SweepFrames of_b{sweep.geometry.centre_b, {sweep.geometry.cell_size_b * steps::Identity()}};
  for (const steps::ImageSide side : {kInA, kInB}) {
    const steps::Views& views = sweep.views.at(side);
    runner_.Run(steps::SampleSweep{{}, images_.at(side), side == kInA ? sweep.geometry.a : of_b, views},
                views.count * views.SampleRows());
    MakeCells(views);
  }
  runner_.Run(steps::CutPatches{{},
                                sweep.views[kInA],
                                layout.columns,
                                layout.rows,
                                steps::kPatchStride,
                                steps::SweepLayout::kMargin,
                                correlation.patches},
              patches);
  runner_.Run(steps::CutPatches{{},
                                sweep.views[kInB],
                                correlation.PlaceColumns(),
                                correlation.PlaceRows(),
                                1,
                                0,
                                correlation.places},
              correlation.places.count);
  runner_.Correlate(correlation);
  runner_.Run(steps::SumNearNeighbours{{}, layout}, patches);
  runner_.Run(steps::WidenMaxima{{}, layout}, patches);
  runner_.Run(steps::FindBestPlaces{{}, layout, sweep.geometry, peaks}, sweep.Peaks());
  runner_.Run(
      steps::ScoreHypotheses{
          {}, {peaks, layout.columns, layout.rows}, sweep.geometry, sweep.prior, hypotheses, means},
      sweep.hypotheses);
}

// No lattice has more than `peaks`. The passes are an even number, and so end in the peaks' first trust.
void StructureSearch::Weigh(int peaks, const steps::Agreement& agreement) {
  const steps::PeakStep each{{}, followed_, peaks};
  int pass = 0;
  for (const float slack : {4.0F, 2.0F, 1.0F, 0.0F})
    runner_.Run(steps::WeighPeaks{each, agreement, pass++ % 2, slack}, followed_.count * peaks);
  runner_.Run(steps::FindSupport{each}, followed_.count * peaks);
  runner_.Run(steps::WeighHypotheses{{}, followed_}, followed_.count);
}

void StructureSearch::Refine(const SearchPlan::Round& planned) {
  steps::Refinement round = planned.refinement;
  round.hypotheses.each = std::exchange(spare_, followed_.each);
  runner_.Run(
      steps::ChooseBest{
          {}, followed_, round.hypotheses, planned.min_evidence, planned.follows_another, skipped_},
      followed_.count);
  followed_ = round.hypotheses;
  round.views.skipped = skipped_;
  const int knots = followed_.count * round.Knots();
  const int blocks = followed_.count * round.Blocks();
  of_stage_->Allocate([&](Carver& carver) {
    CarveViews(carver, round.views);
    carver.Take(round.knots, knots);
    carver.Take(round.products, static_cast<std::size_t>(blocks) * steps::Refinement::kShifts);
    carver.Take(round.energies, blocks);
  });
  runner_.Run(steps::PlaceKnots{{}, round}, knots);
  runner_.Run(steps::SampleWarped{{}, {images_[kInA], images_[kInB]}, round},
              round.views.count * round.views.SampleRows());
  MakeCells(round.views);
  runner_.Run(steps::MultiplyBlocks{{}, round}, blocks);
  runner_.Run(steps::FindSharpPeaks{{}, round, refined_}, blocks);
  Weigh(round.Blocks(), kRoundAgreement);
}

int StructureSearch::Search(ImageFeatures& a, ImageFeatures& b, Effort effort) {
  images_[kInA].region = a.Region();
  images_[kInB].region = b.Region();
  const SearchPlan plan(images_, effort);
  if (plan.rounds.empty()) return 0;
  Prepare(kInA, a);
  Prepare(kInB, b);

  int swept_peaks = 0;
  int largest_lattice = 0;
  int refined_peaks = 0;
  for (const SearchPlan::Kind& kind : plan.kinds) {
    for (const Sweep& sweep : kind.sweeps) {
      swept_peaks += sweep.Peaks();
      largest_lattice = std::max(largest_lattice, sweep.Peaks() / sweep.hypotheses);
    }
  }
  for (const SearchPlan::Round& round : plan.rounds)
    refined_peaks = std::max(refined_peaks, round.refinement.hypotheses.count * round.refinement.Blocks());
  const auto& [upright, turned] = plan.kinds;
  steps::Hypotheses all{nullptr, upright.hypotheses + turned.hypotheses};
  followed_.count = upright.followed + turned.followed;
  steps::MeanScores* means = nullptr;
  steps::Peak* peaks = nullptr;
  of_search_->Allocate([&](Carver& carver) {
    carver.Take(all.each, all.count);
    carver.Take(means, all.count);
    carver.Take(peaks, swept_peaks);
    carver.Take(followed_.each, followed_.count);
    carver.Take(spare_, followed_.count);
    carver.Take(skipped_, 1 + followed_.count);
    carver.Take(refined_, refined_peaks);
  });

  int next = 0;
  for (const SearchPlan::Kind& kind : plan.kinds) {
    for (const Sweep& sweep : kind.sweeps) {
      Run(sweep, peaks, all.each + next, means + next);
      peaks += sweep.Peaks();
      next += sweep.hypotheses;
    }
  }
  runner_.Run(steps::DropPeriodic{{}, all, means}, 1);
  const auto follow = [&](const SearchPlan::Kind& kind, int first, int first_followed) {
    runner_.Run(steps::ChooseBest{{},
                                  {all.each + first, kind.hypotheses},
                                  {followed_.each + first_followed, kind.followed},
                                  0,
                                  false,
                                  skipped_},
                kind.hypotheses);
  };
  follow(upright, 0, 0);
  follow(turned, upright.hypotheses, upright.followed);
  Weigh(largest_lattice, kSweepAgreement);
  for (const SearchPlan::Round& round : plan.rounds) Refine(round);
  return plan.rounds.back().refinement.Blocks();
}

float StructureSearch::Write(const steps::PointArrays& out, float* evidence, bool upright) {
  runner_.Run(
      steps::WritePeaks{
          {}, followed_.each, upright, {images_[kInA].region, images_[kInB].region}, out, evidence},
      1);
  return SearchPlan::kMinEvidence;
}

}  // namespace cudasift::detail
