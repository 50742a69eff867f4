// The flags that features and matches were made with. Those of two presets match each other poorly, so new
// photos follow the database.
#pragma once

#include "collection/colmap/survey.hpp"

namespace cudasift::collection {

// As on a command line, without those that have their defaults, so that a new flag changes no old recipe.
std::string FeatureFlags(CollectionOptions options);
std::string MatchFlags(CollectionOptions options);

// Where the job has no preset, gives it that of the features that stay, and their --upright. Else it warns if
// they differ. Where there is no record it tries the presets on a stored photo.
void FitRecipe(Job& job, const Survey& survey, Database& database);

// Gives the job the flags of extraction that most of the database's features have. Where there is no record
// it tries the presets on a stored photo, and throws FileError if that tells nothing.
void AdoptRecipe(Job& job, Sqlite& sql);

// Tells of kept features that the job's flags would make otherwise.
void NoteKeptFeatures(const Job& job, const Survey& survey);

}  // namespace cudasift::collection
