// The matches and two-view geometries of a Database.
#include "collection/colmap/database.hpp"

namespace cudasift::collection {
namespace {

constexpr Id kIdLimit = 2147483647;

Id PairId(Id first, Id second) { return first * kIdLimit + second; }
IdPair PairOf(const Row& row) { return {row.Integer(0) / kIdLimit, row.Integer(0) % kIdLimit}; }

template <class Values>
Value BlobOrNull(const std::optional<Values>& values) {
  return values ? Value(Blob::Of(*values)) : nullptr;
}

std::vector<Match> ReadIndices(Sqlite& sql, const std::string& table, Id pair) {
  std::vector<Match> matches;
  sql.Run("SELECT data FROM " + table + " WHERE pair_id = ?", {pair},
          [&](const Row& row) { matches = row.Bytes(0).As<Match>(); });
  return matches;
}

}  // namespace

bool Database::HasPairs() { return sql_.Integer("SELECT EXISTS (SELECT 1 FROM matches)") != 0; }

void Database::ForEachPair(const std::function<void(Id, Id)>& visit) {
  sql_.Run("SELECT pair_id FROM matches UNION SELECT pair_id FROM two_view_geometries ORDER BY 1", {},
           [&](const Row& row) { std::apply(visit, PairOf(row)); });
}

std::vector<IdPair> Database::UnverifiedPairs() {
  std::vector<IdPair> pairs;
  sql_.Run("SELECT pair_id FROM matches EXCEPT SELECT pair_id FROM two_view_geometries ORDER BY 1", {},
           [&](const Row& row) { pairs.push_back(PairOf(row)); });
  return pairs;
}

std::vector<Match> Database::ReadMatches(Id first, Id second) {
  return ReadIndices(sql_, "matches", PairId(first, second));
}

void Database::ForEachVerifiedPair(
    const std::function<void(Id, Id, int, const std::optional<Matrix3>&)>& visit) {
  sql_.Run("SELECT pair_id, rows, H FROM two_view_geometries WHERE rows > 0 AND config != ? ORDER BY 1",
           {static_cast<Id>(Configuration::kWatermark)}, [&](const Row& row) {
             const auto [first, second] = PairOf(row);
             const std::vector<Matrix3> homography = row.Bytes(2).As<Matrix3>();
             visit(first, second, static_cast<int>(row.Integer(1)),
                   homography.empty() ? std::nullopt : std::optional(homography.front()));
           });
}

std::vector<Match> Database::ReadInliers(Id first, Id second) {
  return ReadIndices(sql_, "two_view_geometries", PairId(first, second));
}

void Database::AddPair(const PairRows& pair) {
  InsertPair(pair);
  transactions_.CommitIfDue((pair.matches.size() + pair.inliers.size()) * sizeof(Match));
}

void Database::AddPairs(const std::vector<PairRows>& pairs) {
  for (const PairRows& pair : pairs) InsertPair(pair);
}

void Database::InsertPair(const PairRows& pair) {
  if (matching_flags_) GetRecord().AddMatching(*matching_flags_);
  matching_flags_.reset();
  const Id id = PairId(pair.first, pair.second);
  sql_.Run("REPLACE INTO matches (pair_id, rows, cols, data) VALUES (?, ?, 2, ?)",
           {id, CountOf(pair.matches), Blob::Of(pair.matches)});
  sql_.Run(
      "REPLACE INTO two_view_geometries (pair_id, rows, cols, data, config, F, E, H, qvec, tvec) "
      "VALUES (?, ?, 2, ?, ?, ?, ?, ?, ?, ?)",
      {id, CountOf(pair.inliers), Blob::Of(pair.inliers), static_cast<Id>(pair.configuration),
       BlobOrNull(pair.fundamental), BlobOrNull(pair.essential), BlobOrNull(pair.homography),
       BlobOrNull(pair.rotation), BlobOrNull(pair.translation)});
  transactions_.Hold(false);
}

void Database::DeleteGeometry(Id first, Id second) {
  sql_.Run("DELETE FROM two_view_geometries WHERE pair_id = (SELECT pair_id FROM matches WHERE pair_id = ?)",
           {PairId(first, second)});
}

bool Database::DeletePair(Id first, Id second) {
  transactions_.Hold(true);
  const std::int64_t before = sql_.Changes();
  sql_.Run("DELETE FROM two_view_geometries WHERE pair_id = ?", {PairId(first, second)});
  sql_.Run("DELETE FROM matches WHERE pair_id = ?", {PairId(first, second)});
  return sql_.Changes() != before;
}

}  // namespace cudasift::collection
