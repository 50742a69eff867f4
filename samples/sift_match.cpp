// Matches two photos, and finds the geometry between them.
#include "collection/stopwatch.hpp"
#include "common/devices.hpp"
#include "common/extraction.hpp"
#include "common/pair_report.hpp"
#include "cudasift/sift.hpp"

namespace samples {
namespace {

struct Flags {
  std::string a;
  std::string b;
  std::string mask_a;
  std::string mask_b;
  ExtractionFlags extraction;
  DeviceFlags devices;
  std::string model = "homography";
  std::string effort;  // empty for the flags of extraction
  bool guided = false;
  std::string matches;
  std::string out;
  bool json = false;
};

// Times a report's stages.
class Stages {
 public:
  explicit Stages(PairReport& report) : report_(report) {}
  void Finish(const char* stage) { report_.stage_seconds.emplace_back(stage, watch_.Lap()); }

 private:
  PairReport& report_;
  Stopwatch watch_;
};

void MatchFeatures(const Flags& flags, PairReport& report) {
  Extractors extractors(flags.extraction.ToOptions(), {report.device});
  cudasift::Matcher matcher(report.device);
  Stages stages(report);
  const Image image_a = flags.extraction.Read(flags.a, flags.mask_a);
  const Image image_b = flags.extraction.Read(flags.b, flags.mask_b);
  stages.Finish("read");

  const cudasift::Features a = extractors.Extract(flags.a, image_a);
  const cudasift::Features b = extractors.Extract(flags.b, image_b);
  stages.Finish("extract");

  cudasift::Matches matches = matcher.Match(a, b);
  matches.Wait();  // only to time the stages apart
  stages.Finish("match");

  report.geometry = matcher.Verify(matches, report.model);
  const std::optional<cudasift::Matrix3> matrix = report.geometry.Matrix();
  stages.Finish("verify");

  if (flags.guided && matrix) {
    matches = matcher.MatchGuided(a, b, {report.model, *matrix});
    report.geometry = matcher.Verify(matches, report.model);
    report.geometry.Wait();
    stages.Finish("guided");
  }
  report.SetMatches(a, b, matches);
}

void MatchImages(const Flags& flags, PairReport& report) {
  const ExtractionFlags& given = flags.extraction;
  if (flags.guided || given.preset != ExtractionFlags().preset || given.upright || given.spread ||
      given.distinctive || given.min_scale != 0 || given.max_scale != 0) {
    throw UsageError(
        "--effort has its own recipe: it goes without --guided, --preset, --upright, --spread, "
        "--distinctive, "
        "--min-scale and --max-scale");
  }
  const cudasift::ImageMatchOptions options{cudasift::ParseEffort(flags.effort),
                                            given.ToOptions().max_features};
  cudasift::ImageMatcher matcher(report.device);
  Stages stages(report);
  const Image a = given.Read(flags.a, flags.mask_a);
  const Image b = given.Read(flags.b, flags.mask_b);
  stages.Finish("read");

  const cudasift::PointMatches found = matcher.Match(a.view, b.view, options);
  const float* from = found.PointsA();
  const float* to = found.PointsB();
  stages.Finish("match");

  report.geometry = cudasift::Matcher(report.device).Verify(from, to, found.Size(), report.model);
  report.geometry.Wait();
  stages.Finish("verify");
  for (int i = 0; i < 2 * found.Size(); i += 2)
    report.matches.push_back({from[i], from[i + 1], to[i], to[i + 1]});
}

int Run(const Flags& flags) {
  if (!flags.out.empty()) RequireImageName(flags.out);
  RequireNoInput(flags.out, {flags.a, flags.b, flags.mask_a, flags.mask_b});
  RequireNoInput(flags.matches, {flags.a, flags.b, flags.mask_a, flags.mask_b});
  if (!flags.out.empty() && flags.out == flags.matches) throw UsageError("--out and --matches name one file");
  PairReport report{flags.devices.One()};
  report.model = ModelNamed(flags.model);
  flags.effort.empty() ? MatchFeatures(flags, report) : MatchImages(flags, report);
  if (!flags.matches.empty()) WriteFile(flags.matches, report.MatchesText());
  if (!flags.out.empty()) {
    const Image a = ReadImage(flags.a, Colour::kKeep);
    const Image b = ReadImage(flags.b, Colour::kKeep);
    WriteImage(flags.out, DrawLinks(a, b, report.Inliers()));
  }
  flags.json ? report.PrintJson() : report.Print();
  return 0;
}

}  // namespace
}  // namespace samples

int main(int argc, char** argv) {
  samples::Flags flags;
  samples::CommandLine command_line("sift_match", "Matches two photos, and finds the geometry between them.");
  command_line.Add("A", flags.a, "The first image");
  command_line.Add("B", flags.b, "The second image");
  flags.extraction.AddTo(command_line);
  flags.devices.AddTo(command_line, samples::DeviceFlags::Count::kOne);
  command_line.Add("--mask-a", flags.mask_a, "An image of A's size; no feature lies where it is black");
  command_line.Add("--mask-b", flags.mask_b, "The same for B");
  command_line.Add("--model", flags.model, samples::ModelNames(), "What relates A's pixels to B's");
  command_line.Add("--effort", flags.effort, {"fast", "thorough", "extreme"},
                   "For hard pairs: thorough adds consensus and alignment, and extreme tilted views");
  command_line.Add("--guided", flags.guided, "Match again among the pairs that agree with the model");
  command_line.Add("--matches", flags.matches, "Write all matches, inliers or not, as x y x y a line");
  command_line.Add("--out", flags.out, "Write a picture of the pair with the inliers joined");
  command_line.Add("--json", flags.json, "Print one JSON object");
  return command_line.Run(argc, argv, [&] { return samples::Run(flags); });
}
