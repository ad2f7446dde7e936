#include "lakebed/delta/log_folder.hpp"

#include <algorithm>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/delta/paths.hpp"
#include "lakebed/delta/values.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::delta {
namespace {

constexpr size_t kVersionDigits = 20;
constexpr size_t kPartDigits = 10;
constexpr int64_t kMaxHintBytes = 16 << 20;
constexpr int64_t kMaxCheckpointParts = 100000;
// Leaves room to count on from any version.
constexpr Version kMaxVersion = Version{1} << 60;

std::string Padded(int64_t number, size_t digits) {
  const std::string text = std::to_string(number);
  return std::string(digits - std::min(digits, text.size()), '0') + text;
}

std::optional<int64_t> PaddedNumber(std::string_view text, size_t digits) {
  const std::optional<int64_t> number = text.size() == digits ? ParseNumber<int64_t>(text) : std::nullopt;
  return number >= 0 && number <= kMaxVersion ? number : std::nullopt;
}

// Sorts the names of a listing into a survey.
class LogNames {
 public:
  void Add(FileInfo file) {
    const std::string_view name = NameOf(file.path);
    const std::optional<Version> version = PaddedNumber(name.substr(0, kVersionDigits), kVersionDigits);
    if (!version || file.is_directory || !name.substr(kVersionDigits).starts_with('.')) return;
    if (name.substr(kVersionDigits) == ".json") return AddCommit(*version, std::move(file));
    const auto words = duckdb::StringUtil::Split(std::string(name.substr(kVersionDigits + 1)), '.');
    if (words.size() == 3 && words[1] == "compacted" && words[2] == "json") {
      if (const auto last = PaddedNumber(words[0], kVersionDigits); last > version) {
        compactions_[*version] = std::max(compactions_[*version], *last);
      }
    } else if (words.size() >= 2 && words[0] == "checkpoint") {
      AddCheckpoint(*version, words, std::move(file));
    }
  }

  LogSurvey Finish() {
    for (auto& [key, parts] : parts_) {
      const auto& [version, count] = key;
      if (static_cast<int64_t>(parts.size()) != count || survey_.checkpoints.contains(version)) continue;
      CheckpointFiles& checkpoint = survey_.checkpoints[version] = {version, {}};
      for (auto& [number, part] : parts) checkpoint.parts.push_back(std::move(part));
    }
    survey_.compactions = std::move(compactions_);
    return std::move(survey_);
  }

 private:
  void AddCommit(Version version, FileInfo file) {
    ++survey_.commit_count;
    if (!survey_.first_commit || version < survey_.first_commit) {
      survey_.first_commit = version;
      survey_.first_info = file;
    }
    if (version > survey_.last_commit) {
      survey_.last_commit = version;
      survey_.last_info = std::move(file);
    }
  }

  void AddCheckpoint(Version version, const std::vector<std::string>& words, FileInfo file) {
    const bool parquet = words.back() == "parquet";
    if ((words.size() == 2 && parquet) || (words.size() == 3 && (parquet || words.back() == "json"))) {
      FileInfo& whole = parts_[{version, 1}][1];
      if (file.path > whole.path) whole = std::move(file);
    } else if (words.size() == 4 && parquet) {
      const auto number = PaddedNumber(words[1], kPartDigits);
      const auto count = PaddedNumber(words[2], kPartDigits);
      if (number >= 1 && number <= count) parts_[{version, *count}].emplace(*number, std::move(file));
    }
  }

  LogSurvey survey_;
  std::map<Version, Version> compactions_;
  // By version and number of parts, then by part.
  std::map<std::pair<Version, int64_t>, std::map<int64_t, FileInfo>> parts_;
};

}  // namespace

std::optional<Version> LogSurvey::Newest() const {
  return checkpoints.empty() ? last_commit : std::max(last_commit, std::optional(checkpoints.rbegin()->first));
}

const CheckpointFiles* LogSurvey::CheckpointFor(Version version) const {
  const auto after = checkpoints.upper_bound(version);
  return after == checkpoints.begin() ? nullptr : &std::prev(after)->second;
}

LogFolder::LogFolder(Runtime& runtime, std::string root)
    : runtime_(&runtime),
      root_(std::move(root)),
      path_(JoinPath(root_, "_delta_log")),
      is_remote_(storage().IsRemote(root_)) {}

std::string LogFolder::CommitPath(Version version) const {
  return path_ + "/" + Padded(version, kVersionDigits) + ".json";
}

std::string LogFolder::CheckpointPath(Version version) const {
  return path_ + "/" + Padded(version, kVersionDigits) + ".checkpoint.parquet";
}

std::string LogFolder::CompactionPath(Version first, Version last) const {
  return path_ + "/" + Padded(first, kVersionDigits) + "." + Padded(last, kVersionDigits) + ".compacted.json";
}

std::string LogFolder::HintPath() const { return path_ + "/_last_checkpoint"; }

std::optional<CheckpointFiles> LogFolder::ReadHint() const {
  try {
    const std::optional<std::string> text = storage().Read(HintPath(), kMaxHintBytes);
    if (!text) return std::nullopt;
    JsonParser parser;
    const Json hint = parser.Parse(*text, HintPath());
    CheckpointFiles checkpoint{hint["version"].Int(), {}};
    const std::optional<int64_t> parts = hint["parts"].OptionalInt();
    if (checkpoint.version < 0 || checkpoint.version > kMaxVersion || parts > kMaxCheckpointParts) return std::nullopt;
    if (const Json name = hint["v2Checkpoint"]["path"]) {
      checkpoint.parts.push_back({.path = PathOfUri(path_, NameOf(name.String()))});
    } else if (parts > 1) {
      for (int64_t part = 1; part <= *parts; ++part) {
        checkpoint.parts.push_back(
            {.path = Concat(path_, "/", Padded(checkpoint.version, kVersionDigits), ".checkpoint.",
                            Padded(part, kPartDigits), ".", Padded(*parts, kPartDigits), ".parquet")});
      }
    } else {
      checkpoint.parts.push_back({.path = CheckpointPath(checkpoint.version)});
    }
    const bool consistent = NameOf(checkpoint.parts[0].path).starts_with(Padded(checkpoint.version, kVersionDigits));
    return consistent ? std::optional(std::move(checkpoint)) : std::nullopt;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
    return std::nullopt;
  }
}

std::string LogFolder::StartOfListing(Version from) const { return from > 0 ? Padded(from, kVersionDigits) : ""; }

LogSurvey LogFolder::List(Version from) const {
  LogNames names;
  storage().List(path_, {.start_after = StartOfListing(from), .with_info = is_remote_},
                 [&](FileInfo file) { names.Add(std::move(file)); });
  return Vetted(names.Finish());
}

LogSurvey LogFolder::SurveyOf(std::vector<FileInfo> files) const {
  LogNames names;
  for (FileInfo& file : files) names.Add(std::move(file));
  return Vetted(names.Finish());
}

LogSurvey LogFolder::Vetted(LogSurvey survey) const {
  if (!is_remote_) survey.first_info = survey.last_info = std::nullopt;
  // A writer that died may have left an empty one.
  std::erase_if(survey.checkpoints, [&](const auto& entry) {
    CheckpointFiles checkpoint = entry.second;
    return is_remote_ ? std::ranges::count(checkpoint.parts, 0, &FileInfo::size) > 0 : !Confirm(checkpoint);
  });
  return survey;
}

bool LogFolder::Confirm(CheckpointFiles& checkpoint) const {
  return std::ranges::all_of(checkpoint.parts, [&](FileInfo& part) {
    part = storage().Stat(part.path).value_or(FileInfo{});
    return part.size > 0;
  });
}

Version LogFolder::ProbeForward(Version version) const {
  Version step = 1;
  for (; storage().Stat(CommitPath(version + step)); step *= 2) version += step;
  for (step /= 2; step > 0; step /= 2) {
    if (storage().Stat(CommitPath(version + step))) version += step;
  }
  return version;
}

LogSurvey LogFolder::Survey() const {
  std::optional<CheckpointFiles> hint = ReadHint();
  if (hint && is_remote_) {
    LogSurvey survey = List(hint->version);
    if (!survey.checkpoints.empty()) return survey;
  } else if (hint) {
    const Version last = ProbeForward(hint->version);
    // A clean-up deletes the oldest files first, so if these are still here the probe ran into no gap of its making.
    if (storage().Stat(CommitPath(hint->version)) && Confirm(*hint)) {
      return {.first_commit = hint->version, .last_commit = last, .checkpoints = {{hint->version, *hint}}};
    }
  }
  return List(0);
}

std::optional<LogSurvey> LogFolder::Follow(Version version, const FileInfo& anchor) const {
  LogSurvey survey;
  if (is_remote_) {
    survey = List(version);
    const int64_t later_commits = survey.commit_count - (survey.first_commit == version ? 1 : 0);
    if (survey.Newest() != version + later_commits) return std::nullopt;
  } else {
    std::optional<CheckpointFiles> hint = ReadHint();
    // A hint beyond the end is a gap's sign, unless it is false.
    survey.last_commit = ProbeForward(version);
    if (hint && hint->version > survey.last_commit) {
      const std::optional<Version> newest = List(version).Newest();
      survey.last_commit = ProbeForward(version);
      if (newest > survey.last_commit) return std::nullopt;
    } else if (hint && Confirm(*hint)) {
      survey.checkpoints.emplace(hint->version, std::move(*hint));
    }
  }
  const bool listed = survey.first_info && survey.first_info->path == anchor.path;
  const std::optional<FileInfo> found = listed ? survey.first_info : storage().Stat(anchor.path);
  return found && found->etag == anchor.etag ? std::optional(std::move(survey)) : std::nullopt;
}

Version LogFolder::OldestCommit(Version head) const {
  if (storage().Stat(CommitPath(0))) return 0;
  Version missing = 0;
  while (head - missing > 1) {
    const Version middle = missing + (head - missing) / 2;
    (storage().Stat(CommitPath(middle)) ? head : missing) = middle;
  }
  return head;
}

std::vector<Millis> LogFolder::CommitFileTimes(Version first, Version last) const {
  std::vector<Millis> times(last - first + 1);
  if (is_remote_) {
    storage().List(path_, {.start_after = StartOfListing(first)}, [&](const FileInfo& file) {
      const auto version = PaddedNumber(NameOf(file.path).substr(0, kVersionDigits), kVersionDigits);
      if (version >= first && version <= last && file.path == CommitPath(*version))
        times[*version - first] = file.modified;
    });
    return times;
  }
  constexpr size_t kStatsPerTask = 256;
  runtime().ParallelFor((times.size() + kStatsPerTask - 1) / kStatsPerTask, [&](size_t task) {
    for (size_t i = task * kStatsPerTask; i < std::min(times.size(), (task + 1) * kStatsPerTask); ++i) {
      times[i] = storage().Stat(CommitPath(first + static_cast<Version>(i))).value_or(FileInfo{}).modified;
    }
  });
  return times;
}

}  // namespace lakebed::delta
