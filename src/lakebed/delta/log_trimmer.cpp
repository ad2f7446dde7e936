#include "lakebed/delta/log_trimmer.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "lakebed/delta/history.hpp"
#include "lakebed/delta/properties.hpp"
#include "lakebed/delta/values.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/table/horizon.hpp"
#include "lakebed/table/sweep.hpp"

namespace lakebed::delta {
namespace {

constexpr Millis kOneDay = Millis{24} * 3600 * 1000;
constexpr Millis kDefaultLogRetention = 30 * kOneDay;

// Any lease counts, since only VACUUM commits what it takes to pass over one that has lapsed.
Protection LeasesOn(const LogFolder& folder) {
  LeaseSurvey survey = ReadLeases(folder.runtime(), folder.root(), /*may_write=*/false);
  for (const LeaseSurvey::Lapsed& lease : survey.lapsed) {
    if (lease.may_still_commit) survey.in_force.Add(lease.protection);
  }
  return survey.in_force;
}

}  // namespace

std::optional<Millis> LogRetentionOf(const TableMetadata& metadata) {
  const Properties& properties = metadata.properties;
  if (!metadata.rules.may_delete_files || !FlagProperty(properties, kLogCleanup).value_or(true)) return std::nullopt;
  if (properties.contains(kLogRetention)) return DurationProperty(properties, kLogRetention);
  return std::max(kDefaultLogRetention, metadata.rules.retention);
}

void LogTrimmer::Look() {
  retained_ = 0;
  const LogFolder& folder = head_.folder();
  const std::optional<Millis> retention = LogRetentionOf(head_.metadata());
  if (!retention || !head_.replay().checkpoint) return;
  const Millis cutoff = folder.runtime().Now() - *retention;
  if (*retention > 0 && TimeOf(head_, folder.OldestCommit(head_.ordinal())) > cutoff) return;
  const Version retained = *retention == 0 ? head_.ordinal() : VersionAt(head_, cutoff).value_or(0);
  survey_ = folder.List(0);
  // Readers start from the checkpoint that the hint names, which a newer one must not overtake.
  retained_ = std::min(retained, head_.replay().CheckpointVersion());
}

LogCut LogTrimmer::Cut(Version floor, bool has_readers) {
  try {
    if (!retained_) Look();
    const CheckpointFiles* start = survey_.CheckpointFor(std::min(floor, *retained_));
    // A reader may have loaded its version just before that checkpoint appeared.
    if (start != nullptr && has_readers && start == survey_.CheckpointFor(floor)) {
      start = survey_.CheckpointFor(start->version - 1);
    }
    if (start == nullptr) return {};
    if (!cuts_.contains(start->version)) cuts_.emplace(start->version, CutAt(*start));
    return cuts_.at(start->version);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
    return {};  // The older files may be all that can repair the damage.
  }
}

LogCut LogTrimmer::CutAt(const CheckpointFiles& checkpoint) const {
  const LogFolder& folder = head_.folder();
  Storage& storage = folder.storage();
  LogCut cut;
  storage.List(folder.path(), {}, [&](FileInfo file) {
    const std::string_view name = NameOf(file.path);
    const std::optional<Version> version = ParseNumber<Version>(name.substr(0, name.find('.')));
    // A compaction file that starts at the checkpoint cannot follow it.
    const Version kept_from = checkpoint.version + (name.ends_with(".compacted.json") ? 1 : 0);
    if (!file.is_directory && version >= 0 && version < kept_from) cut.files.push_back(std::move(file));
  });
  if (cut.files.empty() || !storage.Stat(folder.CommitPath(checkpoint.version))) return {};
  const Checkpoint start(folder, checkpoint);
  start.ReadWhole();
  // It is about to be the only record of all that came before, and its writer may not have synced it.
  std::vector<std::string> paths = {start.path()};
  for (const FileInfo& file : start.parquet_files()) paths.push_back(file.path);
  try {
    storage.Sync(paths);
  } catch (const Error&) {
    if (storage.Stat(start.path())) throw;
    return {};  // Another clean-up has passed it.
  }
  // Oldest first: while a version's commit is there, so is every later one.
  std::ranges::sort(cut.files, {}, &FileInfo::path);
  std::ranges::move(UnusedSidecars(checkpoint.version), std::back_inserter(cut.files));
  cut.oldest_kept = checkpoint.version;
  return cut;
}

std::vector<FileInfo> LogTrimmer::UnusedSidecars(Version oldest_kept) const {
  const LogFolder& folder = head_.folder();
  // A younger one may belong to a checkpoint that is being written.
  const Millis cutoff = folder.runtime().Now() - kOneDay;
  std::vector<FileInfo> sidecars;
  folder.storage().List(JoinPath(folder.path(), "_sidecars"), {}, [&](FileInfo file) {
    if (!file.is_directory && file.modified < cutoff && !NameOf(file.path).starts_with('.')) {
      sidecars.push_back(std::move(file));
    }
  });
  if (sidecars.empty()) return {};
  // By name, because a version may have several checkpoints, of which a survey shows one.
  std::vector<CheckpointFiles> kept;
  folder.storage().List(folder.path(), {.with_info = false}, [&](FileInfo file) {
    const std::string_view name = NameOf(file.path);
    const std::optional<Version> version = ParseNumber<Version>(name.substr(0, name.find('.')));
    const bool is_whole = name.find(".checkpoint.") != std::string_view::npos && std::ranges::count(name, '.') <= 3;
    if (version >= oldest_kept && is_whole) kept.push_back({*version, {std::move(file)}});
  });
  std::set<std::string> used;
  for (const CheckpointFiles& files : kept) {
    const Checkpoint checkpoint(folder, files);
    for (const FileInfo& file : checkpoint.parquet_files()) used.insert(file.path);
  }
  std::erase_if(sidecars, [&](const FileInfo& file) { return used.contains(file.path); });
  return sidecars;
}

void TrimLog(const DeltaSnapshot& head) {
  LogTrimmer trimmer(head);
  if (trimmer.Cut(head.ordinal(), /*has_readers=*/false).files.empty()) return;
  Protection leases = LeasesOn(head.folder());
  const std::optional<Version> oldest_kept = trimmer.Cut(leases.floor, /*has_readers=*/true).oldest_kept;
  if (!oldest_kept) return;
  GiveUpBefore(head, *oldest_kept);
  leases.Add(LeasesOn(head.folder()));
  std::vector<std::string> paths;
  for (FileInfo& file : trimmer.Cut(leases.floor, /*has_readers=*/true).files) paths.push_back(std::move(file.path));
  // After a drop the same names may be another table's.
  if (head.folder().Follow(head.ordinal(), head.replay().anchor)) DeleteInOrder(head.folder().storage(), paths);
}

void GiveUpBefore(const DeltaSnapshot& head, Version oldest_kept) {
  const LogFolder& folder = head.folder();
  // Another writer's commit is visible before it is durable, and a power cut must not bring back the version before.
  folder.storage().SyncDirectory(folder.path());
  RaiseHorizon(folder.storage(), folder.root(), head.metadata().id, oldest_kept);
}

}  // namespace lakebed::delta
