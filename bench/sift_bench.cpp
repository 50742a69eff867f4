// Times the public interface, with the defaults that users get.
#include <fnmatch.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "cases.hpp"
#include "common/devices.hpp"
#include "common/output.hpp"

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

struct Flags {
  std::string data;
  std::string json;
  samples::DeviceFlags devices;
  std::vector<std::string> filters = {"*"};
  int repeats = 0;
  bool stages = false;
  int multiprocessors = 0;
  int soak = 0;
  int photos = 0;
  int collection = 0;
};

std::vector<Case> ChooseCases(const Flags& flags, cudasift::Device device) {
  if (flags.soak > 0) return {SoakCase(flags.soak)};
  if (flags.photos > 0) return ColmapCases(flags.photos);
  std::vector<Case> chosen;
  std::vector<std::vector<Case>> groups = {ExtractionCases(),    VideoCases(),   ClassicCases(),
                                           MatchingCases(),      SearchCases(),  GeometryCases(),
                                           ImageMatchingCases(), TrackingCases()};
  if (flags.collection > 0) groups = {CollectionCases(flags.collection)};
  for (const std::vector<Case>& group : groups) {
    for (const Case& one : group) {
      const auto fits = [&](const std::string& filter) {
        return fnmatch(filter.c_str(), one.name.c_str(), 0) == 0;
      };
      const bool wanted = std::any_of(flags.filters.begin(), flags.filters.end(), fits);
      if (wanted && (one.runs == Runs::kAnywhere || device.IsGpu())) chosen.push_back(one);
    }
  }
  if (chosen.empty()) throw samples::BadUsage("--filter fits no case of this device; try 'extract/*'");
  return chosen;
}

void Print(const std::string& name, const Row& row) {
  std::printf("%-24s %11.1f %11.1f %11.0f %7d", name.c_str(), row.median_us, row.p95_us, row.first_us,
              row.count);
  for (const auto& [figure, value] : row.figures) std::printf("  %s %.2f", figure.c_str(), value);
  std::printf("\n");
  double sum = 0;
  for (const cudasift::StageTime& stage : row.stages) sum += stage.microseconds;
  for (const auto& [stage, time] : row.stages) {
    std::printf("  %-22s %11.1f %10.0f%%\n", stage.c_str(), time, 100 * time / sum);
  }
}

Json ToJson(const std::string& name, const Row& row) {
  Json json = {{"name", name},         {"median_us", row.median_us}, {"count", row.count},
               {"p95_us", row.p95_us}, {"first_us", row.first_us},   {"repeats", row.repeats}};
  for (const auto& [figure, value] : row.figures) json[figure] = value;
  for (const auto& [stage, time] : row.stages)
    json["stages"].push_back({{"name", stage}, {"median_us", time}});
  return json;
}

// Returns its name.
std::string SetUp(cudasift::Device device, const Flags& flags) {
  std::string name = cudasift::QueryDevice(device).name;
  if (device.IsGpu()) gpu::Select(device.Index());
  if (flags.multiprocessors == 0) return name;
  if (!device.IsGpu()) throw samples::BadUsage("--multiprocessors needs a GPU");
  if (flags.photos > 0 || flags.collection > 0)
    throw samples::BadUsage("--multiprocessors confines one thread, and --photos and --collection use many");
  return std::to_string(gpu::Confine(flags.multiprocessors)) + " multiprocessors of " + name;
}

int Run(const Flags& flags) {
  Bench bench{flags.devices.Choose(), flags.devices.threads, Frames(flags.data), flags.repeats, flags.stages};
  const std::vector<Case> cases = ChooseCases(flags, bench.device);
  const std::string device = SetUp(bench.device, flags);
  std::printf("cudasift %s on %s, with frames %s%s\n", cudasift::Version(), device.c_str(),
              flags.data.empty() ? "of its own" : "from ", flags.data.c_str());
  std::printf("%-24s %11s %11s %11s %7s\n", "case", "median us", "95% us", "first us", "count");

  Json json = {{"device", device}, {"version", cudasift::Version()}, {"cases", Json::array()}};
  int status = 0;
  for (const Case& one : cases) {
    std::fflush(stdout);
    try {
      const Row row = one.run(bench);
      Print(one.name, row);
      json["cases"].push_back(ToJson(one.name, row));
    } catch (const std::runtime_error& error) {
      std::printf("%-24s FAILED: %s\n", one.name.c_str(), error.what());
      status = samples::kJobFailed;
    }
  }
  if (!flags.json.empty()) samples::WriteOutput(flags.json, json.dump(2) + '\n');
  return status;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::Flags flags;
  samples::CommandLine command_line("sift_bench", "Times the library on the host's clock, with the wait.");
  command_line.Add("--data", flags.data, "A folder with vga.png, left.png, 1080p.png and 12mp.jpg");
  command_line.Add("--json", flags.json, "Write the results to this file too");
  flags.devices.AddTo(command_line);
  command_line.Add("--filter", flags.filters, "The cases to run, by name or by a pattern such as 'match/*'");
  command_line.Add("--repeats", flags.repeats, 0, 1000000,
                   "Timed calls a case; 0 fills a quarter of a second");
  command_line.Add("--stages", flags.stages, "Show each stage's share of an extraction");
  command_line.Add("--multiprocessors", flags.multiprocessors, 0, 100000,
                   "Use only so many of the GPU's, as a smaller card has; 0 for all");
  command_line.Add("--soak", flags.soak, 0, 100000000, "Instead, watch the memory over so many frames");
  command_line.Add("--photos", flags.photos, 0, 10000, "Instead, time sift_colmap's work on so many photos");
  command_line.Add("--collection", flags.collection, 0, 100000,
                   "Instead, time --pairs similar on a rendered survey of so many photos");
  return command_line.Run(argc, argv, [&] { return bench::Run(flags); });
}
