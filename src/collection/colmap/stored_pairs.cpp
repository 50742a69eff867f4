#include "collection/colmap/stored_pairs.hpp"

#include <algorithm>

#include "collection/colmap/recipe.hpp"
#include "collection/two_view.hpp"

namespace cudasift::collection {
namespace {

// Those of images without descriptors could not be made again.
void DeletePairs(Database& database) {
  std::set<Id> described;
  for (const auto& [name, image] : database.Images()) {
    if (image.has_descriptors) described.insert(image.id);
  }
  std::vector<IdPair> pairs;
  database.ForEachPair([&](Id first, Id second) {
    if (described.count(first) > 0 && described.count(second) > 0) pairs.emplace_back(first, second);
  });
  for (const auto& [first, second] : pairs) database.DeletePair(first, second);
  database.GetRecord().ClearMatchings();
}

void NoteOtherFlags(const Job& job, const std::string& flags, Database& database) {
  const auto note = [&](const std::string& others) {
    job.Note("Kept the pairs that were matched with " + others + ". --redo matches makes them again");
  };
  if (!database.HasPairs()) return database.GetRecord().ClearMatchings();
  const std::vector<std::string> earlier = database.GetRecord().Matchings();
  if (earlier.empty() && !flags.empty()) note("flags that are not recorded");
  for (const std::string& others : earlier) {
    if (others != flags) note(others.empty() ? "the default flags" : others);
  }
}

// Only guided matching needs the descriptors.
View ViewOf(const Job& job, Id image, Database& database) {
  return {
      image,
      job.options.guided ? database.ReadFeatures(image) : ToFeatures(database.ReadKeypoints(image), nullptr),
      database.ReadCamera(image)};
}

void VerifyStoredMatches(Job& job, Database& database) {
  const std::vector<IdPair> pairs = database.UnverifiedPairs();
  if (pairs.empty()) return;
  Matcher matcher(job.devices.front());
  job.Begin("stored pairs", pairs.size());
  std::optional<View> a;
  for (const auto& [first, second] : pairs) {
    if (!a || a->id != first) a = ViewOf(job, first, database);
    const View b = ViewOf(job, second, database);
    const std::vector<Match> matches = database.ReadMatches(first, second);
    const auto exists = [&](const Match& match) {
      return match.a >= 0 && match.a < a->features.Size() && match.b >= 0 && match.b < b.features.Size();
    };
    if (std::all_of(matches.begin(), matches.end(), exists)) {
      PairRows rows = VerifyMatches(matcher, *a, b, matches, job.options);
      rows.matches = matches;
      database.AddPair(rows);
      ++job.summary.pairs_reverified;
    } else {
      job.Note("Left the matches of the images " + std::to_string(first) + " and " + std::to_string(second) +
               " unverified, since they name keypoints that are not there. --redo matches makes them again");
    }
    job.Advance();
  }
}

}  // namespace

void ReviewPairs(Job& job, Database& database) {
  if (Redoes(job.options, "matches")) DeletePairs(database);
  const std::string flags = MatchFlags(job.options);
  database.SetMatchingFlags(flags);
  if (job.options.pairs != "none") {
    NoteOtherFlags(job, flags, database);
    VerifyStoredMatches(job, database);
  }
  database.Commit();
}

}  // namespace cudasift::collection
