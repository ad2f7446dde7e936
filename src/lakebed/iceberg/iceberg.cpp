#include "lakebed/iceberg/iceberg.hpp"

#include <map>
#include <mutex>
#include <utility>

#include "lakebed/iceberg/admit.hpp"
#include "lakebed/iceberg/commit.hpp"
#include "lakebed/iceberg/file_lister.hpp"
#include "lakebed/iceberg/history.hpp"
#include "lakebed/iceberg/inventory.hpp"
#include "lakebed/iceberg/metadata_folder.hpp"
#include "lakebed/iceberg/metadata_tables.hpp"
#include "lakebed/iceberg/partition_text.hpp"
#include "lakebed/iceberg/properties.hpp"
#include "lakebed/iceberg/schema_json.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/storage/round_trips.hpp"

namespace lakebed::iceberg {
namespace {

const TableState& StateOf(const Snapshot& snapshot) { return *IcebergSnapshot::Of(snapshot).state(); }

class IcebergFormat : public Format {
 public:
  IcebergFormat(Runtime& runtime, std::unique_ptr<MetadataStore> store)
      : files_(std::make_shared<TableFiles>(runtime)), store_(std::move(store)) {}

  std::string_view name() const override { return "iceberg"; }
  std::string root() const override { return store_->Root(); }

  void Preload(const ListedHead& listed) {
    StatePtr state = store_->LoadListed(listed);
    const std::lock_guard lock(mutex_);
    preloaded_ = std::move(state);
  }

  SnapshotPtr Latest(const std::string& branch) override {
    const StatePtr state = CurrentState();
    if (!state) return nullptr;
    if (branch.empty() || branch == kMainBranch) return HeadOf(state, kMainBranch);
    const auto ref = state->file().refs.find(branch);
    if (ref == state->file().refs.end() || ref->second.is_tag) {
      throw Error(ErrorKind::kNotFound, "The table in ", root(), " has no branch \"", branch,
                  "\". Make one with ALTER TABLE ... CREATE BRANCH.");
    }
    return HeadOf(state, branch);
  }

  SnapshotPtr AtVersion(Version version) override {
    const StatePtr state = ExistingState();
    return std::make_shared<IcebergSnapshot>(files_, state, SnapshotWithId(*state, version));
  }

  SnapshotPtr AtTime(Millis time) override {
    const StatePtr state = ExistingState();
    return std::make_shared<IcebergSnapshot>(files_, state, SnapshotAtTime(*state, time));
  }

  SnapshotPtr AtRef(const std::string& name) override {
    const StatePtr state = ExistingState();
    if (name == kMainBranch || !RefNamed(*state, name).is_tag) return HeadOf(state, name);
    return std::make_shared<IcebergSnapshot>(files_, state, state->Head(name));
  }

  void VisitHistory(const Snapshot& head, const std::function<bool(CommitRecord)>& visit) override {
    iceberg::VisitHistory(IcebergSnapshot::Of(head), visit);
  }

  std::optional<std::vector<CommitRecord>> CommitsBetween(const Snapshot* from, const Snapshot& to) override {
    return iceberg::CommitsBetween(from ? from->version() : std::nullopt, IcebergSnapshot::Of(to));
  }

  FileDifference Compare(const Snapshot* from, const Snapshot& to, const FileFilter& filter) override {
    return CompareSnapshots(from ? &IcebergSnapshot::Of(*from) : nullptr, IcebergSnapshot::Of(to), filter);
  }

  FileSet ChangeFiles(const Snapshot&) override { return {}; }

  std::optional<Listing> MetadataTable(const Snapshot& snapshot, std::string_view table) override {
    return iceberg::MetadataTable(IcebergSnapshot::Of(snapshot), table);
  }

  FormatDetail Detail(const Snapshot& snapshot) override {
    const MetadataFile& file = StateOf(snapshot).file();
    return {
        .modified = file.last_updated, .reader_version = file.format_version, .writer_version = file.format_version};
  }

  void CheckWritable(const Snapshot& base) override {
    const TableState& state = StateOf(base);
    store_->CheckWritable(state);
    if (state.locations().was_moved()) {
      throw Error(ErrorKind::kUnsupported, "The Iceberg table in ", state.locations().root(), " is read-only, because ",
                  "it was copied or moved from ", state.file().location, ", where other engines would look for its ",
                  "files. To write, copy its rows with CREATE TABLE ... AS.");
    }
    if (state.file().properties.contains("encryption.key-id")) {
      throw Error(ErrorKind::kUnsupported, "The Iceberg table in ", root(), " uses encryption, which Lakebed lacks.");
    }
    const Layout& layout = state.CurrentLayout();
    state.PartitionTypeOf(layout, layout.metadata.spec.id).CheckWritable();
    layout.metadata.schema.Visit([&](const Field& field) {
      if (field.format_data.contains(kStoredName)) {
        throw Error(ErrorKind::kUnsupported, "The Iceberg table in ", root(),
                    " is read-only, because the name of column \"", field.format_data.at(kStoredName),
                    "\" differs from another only in case. Rename it with another engine.");
      }
      if (!field.format_data.contains(kReadOnlyType)) return;
      throw Error(ErrorKind::kUnsupported, "The Iceberg table in ", root(), " is read-only, because Lakebed cannot ",
                  "write column \"", field.name, "\" of type ", field.format_data.at(kReadOnlyType), ".");
    });
  }

  Admission Admit(const Snapshot* base, const TableMetadata* current, TableMetadata proposed, bool replaces) override {
    return iceberg::Admit(files_->runtime, base ? &StateOf(*base) : nullptr, current, std::move(proposed), replaces);
  }

  std::string NewFilePath(const TableMetadata& metadata, const std::vector<Value>& partition, bool) override {
    const std::string folder = root();
    std::string data_folder = Locations(folder, folder).Directory("data", metadata.properties);
    return JoinPath(PartitionFolder(std::move(data_folder), metadata.spec, partition),
                    files_->runtime.NewUuid() + (WritesOrc(metadata.properties) ? ".orc" : ".parquet"));
  }

  std::unique_ptr<PreparedCommit> Prepare(const SnapshotPtr& base, const Change& change,
                                          const PreparedCommit* previous) override {
    return PrepareCommit(*files_, *store_, base ? IcebergSnapshot::Of(*base).state() : nullptr, change,
                         previous ? &IcebergCommit::Of(*previous) : nullptr);
  }

  bool StillHolds(const Snapshot& base) override { return store_->StillHolds(StateOf(base)); }

  Outcome Resolve(const PreparedCommit& commit) override {
    return ResolveCommit(files_->runtime.storage(), *store_, IcebergCommit::Of(commit));
  }

  void Published(const PreparedCommit& prepared) override {
    const IcebergCommit& commit = IcebergCommit::Of(prepared);
    if (commit.snapshot) {
      files_->manifests.RememberList(commit.next->locations().Actual(commit.snapshot->manifest_list), commit.manifests);
    }
    store_->Published(commit.next);
    // One at a time, because `StillHolds` counts on the older going first.
    for (const std::string& path : commit.retired) files_->runtime.storage().Delete({&path, 1});
  }

  std::unique_ptr<Inventory> TakeInventory(const InventoryRequest& request) override {
    return iceberg::TakeInventory(files_->runtime, [this] { return HeadOf(ExistingState(), kMainBranch); }, request);
  }

  std::optional<std::string> WhatOutlived(const Snapshot& version) override {
    const StatePtr state = ExistingState();
    return state->FindSnapshot(version.version()) ? std::nullopt : std::optional(ReadableSnapshots(*state));
  }

  void WriteSymlinkManifest(const Snapshot&) override {
    throw Error(ErrorKind::kUnsupported, "Only a Delta table has a symlink manifest. The engines that read one read ",
                "the Iceberg table in ", root(), " as it is.");
  }

 private:
  // A state that was preloaded is most likely still the current one, so its manifest list is fetched meanwhile.
  StatePtr CurrentState() {
    std::unique_lock lock(mutex_);
    const StatePtr likely = std::exchange(preloaded_, nullptr);
    lock.unlock();
    if (!likely) return store_->Current();
    const auto fetch_list = [&] {
      try {
        files_->manifests.ListOf(*likely, likely->Head(kMainBranch).get());
      } catch (const Error&) {
        // Whoever needs the list will report it.
      }
    };
    StatePtr state;
    Overlap(files_->runtime, root(), [&] { state = store_->Current(); }, fetch_list);
    return state;
  }

  StatePtr ExistingState() const {
    if (StatePtr state = store_->Current()) return state;
    throw Error(ErrorKind::kNotFound, "There is no Iceberg table in ", root(), ".");
  }

  SnapshotPtr HeadOf(const StatePtr& state, const std::string& branch) {
    const std::lock_guard lock(mutex_);
    if (heads_state_ != state) heads_.clear();
    heads_state_ = state;
    SnapshotPtr& head = heads_[branch];
    if (!head) head = std::make_shared<IcebergSnapshot>(files_, state, branch);
    return head;
  }

  const std::shared_ptr<TableFiles> files_;
  const std::unique_ptr<MetadataStore> store_;
  std::mutex mutex_;
  StatePtr preloaded_;
  StatePtr heads_state_;
  std::map<std::string, SnapshotPtr> heads_;
};

}  // namespace

Sighting Look(Runtime& runtime, const std::string& path) {
  const std::string root = CanonicalPath(path);
  const auto listed = IsMetadataFileName(root) ? std::nullopt : MetadataFolder(runtime.storage(), root).ListHead();
  if (!listed) return {[&runtime, root] { return HasMetadata(runtime, root); }};
  return {[] { return true; }, [listed](Format& format) { dynamic_cast<IcebergFormat&>(format).Preload(*listed); }};
}

std::shared_ptr<Format> Open(Runtime& runtime, std::string path) {
  path = CanonicalPath(path);
  return std::make_shared<IcebergFormat>(runtime, OpenPathStore(runtime, std::move(path)));
}

std::shared_ptr<Format> Open(Runtime& runtime, std::shared_ptr<Registration> registration, std::string new_root) {
  return std::make_shared<IcebergFormat>(runtime,
                                         OpenCatalogStore(runtime, std::move(registration), std::move(new_root)));
}

}  // namespace lakebed::iceberg
