// Matches two photos, and finds the homography or the fundamental matrix between them.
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
  bool guided = false;
  std::string out;
  bool json = false;
};

PairReport MatchPair(const Flags& flags) {
  const cudasift::Options options = flags.extraction.ToOptions();
  const cudasift::Device device = flags.devices.One();
  Extractors extractors(options, {device});
  cudasift::Matcher matcher(device);
  PairReport report;
  if (flags.model == "fundamental") report.model = cudasift::Model::kFundamental;
  Stopwatch watch;
  const auto finish = [&](const char* stage) { report.stage_seconds.emplace_back(stage, watch.Lap()); };

  const Image a = flags.extraction.Read(flags.a, flags.mask_a);
  const Image b = flags.extraction.Read(flags.b, flags.mask_b);
  finish("read");

  report.a = extractors.Extract(flags.a, a);
  report.b = extractors.Extract(flags.b, b);
  finish("extract");

  report.matches = matcher.Match(report.a, report.b);
  report.matches.Wait();  // only to time the stages apart
  finish("match");

  report.geometry = matcher.Verify(report.matches, report.model);
  const std::optional<cudasift::Matrix3> matrix = report.geometry.Matrix();
  finish("verify");

  if (flags.guided && matrix) {
    report.matches = matcher.MatchGuided(report.a, report.b, {report.model, *matrix});
    report.geometry = matcher.Verify(report.matches, report.model);
    report.geometry.Wait();
    finish("guided");
  }
  return report;
}

int Run(const Flags& flags) {
  if (!flags.out.empty()) RequireImageName(flags.out);
  RequireNoInput(flags.out, {flags.a, flags.b, flags.mask_a, flags.mask_b});
  const PairReport report = MatchPair(flags);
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
  command_line.Add("--model", flags.model, {"homography", "fundamental"}, "What relates A's pixels to B's");
  command_line.Add("--guided", flags.guided, "Match again among the pairs that agree with the model");
  command_line.Add("--out", flags.out, "Write a picture of the pair with the inliers joined");
  command_line.Add("--json", flags.json, "Print one JSON object");
  return command_line.Run(argc, argv, [&] { return samples::Run(flags); });
}
