#include "lakebed/iceberg/inventory.hpp"

#include <algorithm>
#include <atomic>
#include <unordered_set>
#include <utility>

#include "lakebed/iceberg/expiry.hpp"
#include "lakebed/iceberg/metadata_folder.hpp"
#include "lakebed/iceberg/properties.hpp"
#include "lakebed/iceberg/reach.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::iceberg {
namespace {

// Writers put the table's UUID first.
constexpr int64_t kUuidSearchBytes = 4096;

// N of `vN.metadata.json`, or of a catalog's `N-uuid.metadata.json`.
std::optional<int64_t> NumberOfMetadata(std::string_view path) {
  const std::string_view name = NameOf(path);
  return name.starts_with('v') ? MetadataVersionOf(path) : ParseInteger(name.substr(0, name.find('-')));
}

// The current metadata file and those in its log.
std::vector<std::string> LoggedMetadata(const TableState& state) {
  std::vector<std::string> paths = {CanonicalPath(state.path())};
  for (const MetadataLogEntry& entry : state.file().metadata_log) paths.push_back(state.locations().Actual(entry.file));
  return paths;
}

class IcebergInventory : public Inventory {
 public:
  IcebergInventory(Runtime& runtime, std::function<SnapshotPtr()> latest)
      : runtime_(runtime), latest_(std::move(latest)) {}

  void Take(const InventoryRequest& request) {
    // Listed before the head is read, so that no file of a later commit is among them.
    metadata_folder_ = ParentOf(CanonicalPath(IcebergSnapshot::Of(*latest_()).state()->path()));
    runtime_.storage().List(metadata_folder_, {.with_info = IsRemote()}, [&](FileInfo file) {
      if (!file.is_directory && IsMetadataFileName(file.path)) unlogged_.push_back(std::move(file));
    });
    const MetadataFolder folder(runtime_.storage(), ParentOf(metadata_folder_));
    const int64_t hinted = folder.ReadHint().version;
    head = latest_();
    state_ = IcebergSnapshot::Of(*head).state();
    if (hinted > MetadataVersionOf(state_->path()).value_or(hinted) && !folder.Find(hinted)) {
      const std::string path = folder.PathOf(hinted);
      problems.push_back(
          {path, "The version hint names " + path + ", which is missing", {kAlways, head->ordinal(), head->ordinal()}});
    }

    Lifetimes lifetimes = LifetimesOf(*state_, request, runtime_.Now());
    expired_refs_ = std::move(lifetimes.expired_refs);
    for (const RecordPtr& snapshot : state_->file().snapshots) {
      versions.push_back({snapshot->id, snapshot->Ordinal(), lifetimes.until.at(snapshot->id)});
    }
    std::ranges::stable_sort(versions, {}, &KnownVersion::ordinal);
    complete_from = FirstOfUnbrokenRun();
    NoteReach(runtime_, *state_, versions, request, *this);
    for (std::string& path : LoggedMetadata(*state_)) Note(std::move(path), FileKind::kLog, {.until = kAlways});
    if (request.with_checks) {
      CheckMetadataFile();
    } else {
      LookAtUnloggedMetadata();
    }
  }

  LogCut CutLog(int64_t, bool, Millis orphan_cutoff) override {
    LogCut cut;
    for (const FileInfo& file : unlogged_) {
      if (file.modified <= orphan_cutoff) {
        cut.files.push_back(file);
      } else if (MetadataVersionOf(file.path)) {
        break;  // While a numbered file is there, every later one must be.
      }
    }
    return cut;
  }

  std::optional<Maintenance> GiveUp(std::span<const KnownVersion> expiring) override {
    if (expiring.empty() && expired_refs_.empty()) return std::nullopt;
    Maintenance expiry{.action = Maintenance::Action::kExpire, .refs = expired_refs_};
    for (const KnownVersion& version : expiring) expiry.versions.push_back(version.version);
    return expiry;
  }

  void VisitNewlyNeeded(std::span<const KnownVersion> expiring,
                        const std::function<void(const std::string&)>& visit) override {
    const StatePtr state = IcebergSnapshot::Of(*latest_()).state();
    if (state->file().uuid != state_->file().uuid) {
      throw Error(ErrorKind::kConflict, "The table in ", state->locations().root(),
                  " was dropped during its clean-up. No file was deleted.");
    }
    // Another writer's commit is visible before it is durable, and a power cut must not bring back the one before.
    runtime_.storage().SyncDirectory(metadata_folder_);
    std::unordered_set<Version> doomed;
    for (const KnownVersion& version : expiring) doomed.insert(version.version);
    std::vector<KnownVersion> unforeseen;
    for (const RecordPtr& snapshot : state->file().snapshots) {
      if (doomed.contains(snapshot->id) || !state_->FindSnapshot(snapshot->id)) unforeseen.push_back({snapshot->id});
    }
    IcebergInventory more(runtime_, nullptr);
    NoteReach(runtime_, *state, unforeseen, {}, more);
    if (!more.problems.empty()) {
      throw Error(ErrorKind::kConflict, "The table in ", state->locations().root(), " changed during its clean-up (",
                  more.problems.front().text, "). No file was deleted.");
    }
    for (const auto& [path, file] : more.files) visit(path);
    for (const StatisticsFile& file : StatisticsFilesOf(*state)) {
      if (state->FindSnapshot(file.snapshot_id)) visit(state->locations().Actual(file.path));
    }
    for (const std::string& path : LoggedMetadata(*state)) visit(path);
  }

 private:
  bool IsRemote() const { return runtime_.storage().IsRemote(metadata_folder_); }

  int64_t FirstOfUnbrokenRun() const {
    const MetadataFile& file = state_->file();
    if (versions.empty()) return kEveryVersion;
    int64_t first = versions.back().ordinal + 1;
    int64_t expected = file.last_sequence_number;
    for (auto version = versions.rbegin(); version != versions.rend(); ++version) {
      const RecordPtr snapshot = state_->FindSnapshot(version->version);
      if (snapshot->sequence_number != expected) return first;
      expected = std::max<int64_t>(0, expected - 1);
      first = version->ordinal;
      // Without sequence numbers, only a parent shows that it is missing.
      if (snapshot->parent_id && !state_->FindSnapshot(snapshot->parent_id)) return first;
    }
    return expected == 0 ? kEveryVersion : first;
  }

  // The state may have come from a cache.
  void CheckMetadataFile() {
    const std::string path = CanonicalPath(state_->path());
    try {
      const std::optional<std::string> bytes = runtime_.storage().Read(path, kMaxJsonBytes);
      if (bytes) {
        ParseMetadataFile(*bytes, path, nullptr);
      } else if (latest_() == head) {
        throw Error(ErrorKind::kCorrupt, "The metadata file ", path, " is missing");
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCorrupt) throw;
      problems.push_back({path, error.message(), {kAlways, head->ordinal(), head->ordinal()}});
    }
  }

  // A catalog can give two tables one folder, after a rename or a drop, or two catalogs one table.
  void LookAtUnloggedMetadata() {
    std::erase_if(unlogged_, [&](const FileInfo& file) { return files.contains(file.path); });
    const std::optional<int64_t> current = NumberOfMetadata(state_->path());
    std::atomic<bool> is_shared = false;
    const auto look = [&](size_t index) {
      FileInfo& file = unlogged_[index];
      if (!IsRemote()) file = runtime_.storage().Stat(file.path).value_or(FileInfo{});
      const std::optional<int64_t> number = NumberOfMetadata(file.path);
      const bool is_later = current && number && *number - 1 > *current &&
                            MetadataVersionOf(file.path).has_value() == MetadataVersionOf(state_->path()).has_value();
      if (!file.path.empty() && (is_later || IsOfAnotherTable(file))) is_shared = true;
    };
    runtime_.ParallelFor(unlogged_.size(), look, IsRemote());
    shares_folder = is_shared;
    const std::string& root = state_->locations().root();
    std::erase_if(unlogged_, [&](const FileInfo& file) { return file.path.empty() || !IsInside(file.path, root); });
    std::ranges::sort(unlogged_, {},
                      [](const FileInfo& file) { return std::pair(MetadataVersionOf(file.path), file.path); });
  }

  bool IsOfAnotherTable(const FileInfo& file) const {
    const std::string& uuid = state_->file().uuid;
    try {
      std::string start(std::min(file.size, kUuidSearchBytes), '\0');
      runtime_.storage().ReadAt(file.path, 0, start);
      if (!uuid.empty() && start.find(uuid) != std::string::npos) return false;
      const std::string bytes = runtime_.storage().Read(file.path, kMaxJsonBytes).value_or("");
      const std::string found = ParseMetadataFile(bytes, file.path, nullptr).uuid;
      return !found.empty() && found != uuid;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kStorage) throw;
      return error.kind() != ErrorKind::kCorrupt;
    }
  }

  Runtime& runtime_;
  std::function<SnapshotPtr()> latest_;
  StatePtr state_;
  std::string metadata_folder_;
  // The metadata files that the current one does not name, in the order in which they can go.
  std::vector<FileInfo> unlogged_;
  std::map<std::string, Version> expired_refs_;
};

}  // namespace

std::unique_ptr<Inventory> TakeInventory(Runtime& runtime, std::function<SnapshotPtr()> latest,
                                         const InventoryRequest& request) {
  auto inventory = std::make_unique<IcebergInventory>(runtime, std::move(latest));
  inventory->Take(request);
  return inventory;
}

}  // namespace lakebed::iceberg
