#include "collection/colmap/recipe.hpp"

#include <algorithm>
#include <locale>
#include <sstream>

#include "collection/options.hpp"
#include "collection/photo_source.hpp"

namespace cudasift::collection {
namespace {

// Each option as a flag with its value.
class Speller : public OptionVisitor {
 public:
  void Add(const std::string& name, bool& value, const std::string& /*help*/) override {
    flags.push_back(value ? name : "--no" + name.substr(1));
  }
  void Add(const std::string& name, int& value, int /*low*/, int /*high*/,
           const std::string& /*help*/) override {
    Spell(name, value);
  }
  void Add(const std::string& name, float& value, float /*low*/, float /*high*/,
           const std::string& /*help*/) override {
    Spell(name, value);
  }
  void Add(const std::string& name, std::string& value, const std::string& /*help*/) override {
    Spell(name, value);
  }
  void Add(const std::string& name, std::string& value, const std::vector<std::string>& /*choices*/,
           const std::string& /*help*/) override {
    Spell(name, value);
  }

  std::vector<std::string> flags;

 private:
  template <class Value>
  void Spell(const std::string& name, const Value& value) {
    std::ostringstream text;
    text.imbue(std::locale::classic());
    text << name << ' ' << value;
    flags.push_back(text.str());
  }
};

// The reverse: sets the options that stand in such a text.
class Parser : public OptionVisitor {
 public:
  explicit Parser(const std::string& flags) : flags_(flags + ' ') {}

  void Add(const std::string& name, bool& value, const std::string& /*help*/) override {
    value = flags_.find(name + ' ') != std::string::npos;
  }
  void Add(const std::string& name, int& value, int /*low*/, int /*high*/,
           const std::string& /*help*/) override {
    Parse(name, value);
  }
  void Add(const std::string& name, float& value, float /*low*/, float /*high*/,
           const std::string& /*help*/) override {
    Parse(name, value);
  }
  void Add(const std::string& name, std::string& value, const std::string& /*help*/) override {
    Parse(name, value);
  }
  void Add(const std::string& name, std::string& value, const std::vector<std::string>& /*choices*/,
           const std::string& /*help*/) override {
    Parse(name, value);
  }

 private:
  template <class Value>
  void Parse(const std::string& name, Value& value) const {
    const std::size_t place = flags_.find(name + ' ');
    if (place == std::string::npos) return;
    std::istringstream text(flags_.substr(place + name.size()));
    text.imbue(std::locale::classic());
    text >> value;
  }

  std::string flags_;
};

void SetFeatureFlags(const std::string& flags, CollectionOptions& options) {
  Parser parser(flags);
  ListFeatureOptions(options, parser);
}

std::string Flags(CollectionOptions& options, void (*list)(CollectionOptions&, OptionVisitor&)) {
  CollectionOptions defaults;
  Speller usual;
  Speller given;
  list(defaults, usual);
  list(options, given);
  std::string text;
  for (std::size_t i = 0; i < given.flags.size(); ++i) {
    if (given.flags[i] != usual.flags[i]) text.append(text.empty() ? "" : " ").append(given.flags[i]);
  }
  return text;
}

// What decides whether two sets of features match well.
struct Family {
  static Family Of(const std::string& recipe) {
    CollectionOptions options;
    SetFeatureFlags(recipe, options);
    return {options.photos.preset, options.photos.upright};
  }

  [[nodiscard]] std::string Flags() const { return "--preset " + preset + (upright ? " --upright" : ""); }

  std::string preset;
  bool upright = false;
};

// The share of a photo's stored features that this family finds again, with nearly the same descriptors.
double Agreement(const Job& job, const Family& family, const Input& input, const Features& stored) {
  constexpr MatchOptions kNearlyEqual{0.8F, 0.2F, true};
  CollectionOptions options = job.options;
  options.photos.preset = family.preset;
  options.photos.upright = family.upright;
  options.photos.max_features = std::min(stored.Size(), kMaxFeatures);
  Extractors extractors(ExtractorOptions(options), {job.devices.front()});
  const FeatureRows rows = ExtractPhoto(options, job.reader, input, extractors, 0).features;
  const Features found = ToFeatures(rows.keypoints, rows.descriptors.data());
  if (found.Size() == 0) return 0;
  return 1.0 * Matcher(job.devices.front()).Match(stored, found, kNearlyEqual).Size() / stored.Size();
}

// Of features without a record: COLMAP's own, which `standard` resembles, or those of release 1.0.
std::optional<Family> TryFamilies(Job& job, const Input& input, const Features& stored) {
  constexpr double kSame = 0.95;
  constexpr double kAlike = 0.25;
  std::optional<Family> best;
  double most = kAlike;
  job.Begin("presets", 0);
  for (const bool upright : {false, true}) {
    for (const char* preset : {"precise", "standard", "fast", "quality", "classic"}) {
      const double agreement = Agreement(job, {preset, upright}, input, stored);
      job.Advance(0);
      if (agreement > most) best = {preset, upright};
      most = std::max(most, agreement);
      if (most >= kSame) return best;
    }
    if (most > 2 * kAlike) break;
  }
  return best;
}

// It says why if it finds none.
std::optional<Family> FindFamily(Job& job, const Survey& survey, const std::vector<std::string>& names,
                                 Database& database) {
  std::string reason = "none of their photos can be read in this folder";
  for (const std::string& name : names) {
    try {
      const Features stored = database.ReadFeatures(survey.images.at(name).id);
      if (auto family = TryFamilies(job, {job.folder / name, name}, stored)) return family;
      reason = "no preset gives features like those of " + name;
      break;
    } catch (const FileError&) {
      job.Advance(0);
    }
  }
  job.Note("The new photos may match the old ones poorly: the recipe of those is not recorded, and " +
           reason + ". --preset standard fits COLMAP's own, and --redo features makes all alike");
  return std::nullopt;
}

// The flags of features without a record. Their photo may have been shrunk more than by default.
std::string GuessRecipe(Job& job, Sqlite& sql) {
  constexpr int kLeastSide = 200;
  const std::string unknown = "does not record how its features were made, and ";
  if (job.folder.empty())
    throw FileError(sql.File(), unknown + "finding that out needs the folder of its photos");
  std::optional<Input> input;
  FeatureRows rows;
  sql.Run(
      "SELECT name, image_id FROM images JOIN descriptors USING (image_id) WHERE rows > 0 ORDER BY rows "
      "DESC, name",
      {}, [&](const Row& row) {
        if (input || !fs::exists(job.folder / row.Text(0))) return;
        input = {job.folder / row.Text(0), row.Text(0)};
        rows = ReadFeatureRows(sql, row.Integer(1));
      });
  if (!input)
    throw FileError(sql.File(), unknown + job.folder.string() + " holds no photo with its descriptors");
  const Features stored = ToFeatures(rows.keypoints, rows.Descriptors());
  const PhotoHeader header = ReadHeader(job.reader, input->file);
  Job trial = job;
  for (int& side = trial.options.max_image_size; side >= kLeastSide;
       side = std::min(side, std::max(header.width, header.height)) * 2 / 3) {
    if (const std::optional<Family> family = TryFamilies(trial, *input, stored))
      return family->Flags() + " --max-image-size " + std::to_string(side);
  }
  throw FileError(sql.File(), unknown + "no preset gives features like those of " + input->name);
}

}  // namespace

std::string FeatureFlags(CollectionOptions options) { return Flags(options, ListFeatureOptions); }
std::string MatchFlags(CollectionOptions options) { return Flags(options, ListMatchOptions); }

void FitRecipe(Job& job, const Survey& survey, Database& database) {
  std::map<std::string, std::vector<std::string>> staying;  // by their family's flags; "" for no record
  for (const auto& [name, image] : survey.images) {
    if (!image.has_descriptors || image.features == 0 || survey.outdated.count(image.id) > 0) continue;
    const Origin* origin = survey.OriginOf(name);
    staying[origin == nullptr || origin->recipe.empty() ? "" : Family::Of(origin->recipe).Flags()].push_back(
        name);
  }
  const auto most = std::max_element(staying.begin(), staying.end(), [](const auto& a, const auto& b) {
    return a.second.size() < b.second.size();
  });

  PhotoOptions& photos = job.options.photos;
  const bool given = !photos.preset.empty();
  if (!given) photos.preset = kDefaultPreset;
  if (most == staying.end() || survey.missing.empty()) return;
  std::vector<std::string>& names = most->second;
  std::stable_sort(names.begin(), names.end(), [&](const std::string& a, const std::string& b) {
    return survey.images.at(a).features > survey.images.at(b).features;
  });
  const std::optional<Family> stored =
      most->first.empty() ? FindFamily(job, survey, names, database) : Family::Of(most->first);
  if (!stored) return;

  if (!given && (photos.preset != stored->preset || (stored->upright && !photos.upright))) {
    photos.preset = stored->preset;
    photos.upright = photos.upright || stored->upright;
    job.Note("The new photos get " + stored->Flags() + ", which fits the features in the database");
  }
  const std::string chosen = Family{photos.preset, photos.upright}.Flags();
  if (chosen != stored->Flags()) {
    job.Note("The new photos will match the old ones poorly: they get " + chosen + ", but " +
             stored->Flags() +
             " fits the features in the database. Use that, or --redo features to make all alike");
  }
}

void AdoptRecipe(Job& job, Sqlite& sql) {
  std::string recipe;
  if (sql.HasTable("cudasift_origins")) {
    sql.Run(
        "SELECT recipe FROM cudasift_origins JOIN keypoints USING (image_id) "
        "WHERE features = rows AND recipe != '' GROUP BY recipe ORDER BY count(*) DESC, recipe LIMIT 1",
        {}, [&](const Row& row) { recipe = row.Text(0); });
  }
  SetFeatureFlags(recipe.empty() ? GuessRecipe(job, sql) : recipe, job.options);
  CheckOptions(job.options);
}

void NoteKeptFeatures(const Job& job, const Survey& survey) {
  const std::string flags = FeatureFlags(job.options);
  std::map<std::string, std::size_t> others;
  for (const Input& input : survey.kept) {
    const Origin& origin = *survey.OriginOf(input.name);
    const bool unmasked = (!origin.mask.empty() && job.options.masks.empty()) ||
                          (!origin.camera_mask.empty() && job.options.camera_mask.empty());
    if (!survey.images.at(input.name).has_descriptors) {
      ++others["no descriptors, so that they get no new pairs"];
    } else if (origin.recipe.empty()) {
      ++others["flags and masks that are not recorded"];
    } else if (origin.recipe != flags || unmasked) {
      ++others[origin.recipe + (unmasked ? ", under masks" : "")];
    }
  }
  for (const auto& [recipe, count] : others) {
    job.Note(("Kept the features of " + Counted(count, "photo") + ", made with ")
                 .append(recipe)
                 .append(". --redo features makes them again"));
  }
}

}  // namespace cudasift::collection
