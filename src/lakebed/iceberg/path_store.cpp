#include <algorithm>
#include <atomic>
#include <functional>
#include <mutex>
#include <utility>

#include "lakebed/iceberg/damage.hpp"
#include "lakebed/iceberg/iceberg.hpp"
#include "lakebed/iceberg/metadata_folder.hpp"
#include "lakebed/iceberg/metadata_store.hpp"
#include "lakebed/iceberg/properties.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/storage/round_trips.hpp"

namespace lakebed::iceberg {
namespace {

constexpr size_t kShownCandidates = 5;
constexpr int kMaxListings = 100;
constexpr int64_t kSafeHintLead = 32;

class PathStore : public MetadataStore {
 public:
  PathStore(Runtime& runtime, std::string path)
      : runtime_(runtime),
        storage_(runtime.storage()),
        only_file_(IsMetadataFileName(path) ? path : ""),
        root_(only_file_.empty() ? std::move(path) : std::string(ParentOf(ParentOf(only_file_)))),
        folder_(storage_, root_) {}

  StatePtr Current() override {
    if (!only_file_.empty()) return Load(only_file_, Cached());
    const std::optional<ListedHead> listed = is_worth_listing_ ? folder_.ListHead() : std::nullopt;
    if (StatePtr state = listed ? LoadListed(*listed) : nullptr) return state;
    StatePtr state = FollowHint();
    if (state) is_worth_listing_ = false;
    return state;
  }

  // From any number, following the hint ends at the run's last file, so it matters only if it holds a name. Both files
  // are read after their etags, so one that is replaced in between does not match the next listing.
  StatePtr LoadListed(const ListedHead& listed) override {
    if (const std::lock_guard lock(mutex_); cached_ && cached_ == listed_state_ && listed == listed_) return cached_;
    StatePtr state;
    MetadataFolder::Hint hint;
    Overlap(runtime_, root_, [&] { state = Load(listed.path, Cached()); }, [&] { hint = folder_.ReadHint(); });
    if (!hint.name.empty()) return nullptr;
    is_adopted_ = false;
    const std::lock_guard lock(mutex_);
    listed_ = listed;
    return listed_state_ = state;
  }

  std::string Root() override {
    const StatePtr cached = Cached();
    return cached ? cached->locations().root() : root_;
  }

  void CheckWritable(const TableState& base) const override {
    if (!only_file_.empty()) {
      throw Error(ErrorKind::kUnsupported, "A table that is opened by a metadata file, here ", only_file_,
                  ", is read-only. To write, open its folder or attach its catalog.");
    }
    if (is_adopted_) {
      throw Error(ErrorKind::kUnsupported, "The Iceberg table in ", root_,
                  " is read-only by path, because a catalog has adopted it. To write, attach that catalog.");
    }
    if (!MetadataVersionOf(base.path())) {
      throw Error(ErrorKind::kUnsupported, "The Iceberg table in ", root_, " is read-only by path, because a catalog ",
                  "named its metadata file ", NameOf(base.path()), ". To write, attach that catalog.");
    }
  }

  std::string NextPath(const TableState* base, const MetadataFile&) override {
    return folder_.PathOf(base ? MetadataVersionOf(base->path()).value() + 1 : 1);
  }

  // Old files are deleted oldest first, so while the base is there, so is every later one. The hint covers for a
  // writer that died before it had deleted its share.
  bool StillHolds(const TableState& base) override {
    if (!DeletesOldMetadata(base.file().properties)) return IsInPlace(base);
    bool is_in_place = false;
    int64_t hinted = 0;
    Overlap(runtime_, root_, [&] { is_in_place = IsInPlace(base); }, [&] { hinted = folder_.ReadHint().version; });
    if (!is_in_place) return false;
    const int64_t later_commits = hinted - MetadataVersionOf(base.path()).value_or(hinted);
    return later_commits <= KeptMetadataFiles(base.file().properties) + 1 || !folder_.Find(hinted);
  }

  bool IsInPlace(const TableState& state) override {
    std::string bytes(state.first_bytes().size(), '\0');
    try {
      storage_.ReadAt(state.path(), 0, bytes);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCorrupt) throw;
      return false;
    }
    return bytes == state.first_bytes();
  }

  void Published(const StatePtr& state) override {
    const int64_t version = MetadataVersionOf(state->path()).value();
    const StatePtr cached = Cached();
    if (!cached || MetadataVersionOf(cached->path()) < version) Keep(state);
    const bool must_sync = OldHintMayMislead(*state, version);
    folder_.WriteHint(version);
    if (must_sync) folder_.SyncHint();
  }

  // The one before goes first, in case its own deletion is late.
  std::vector<std::string> Retired(const std::string& path) const override {
    const std::optional<int64_t> version = MetadataVersionOf(path);
    return version > 1 ? std::vector{folder_.PathOf(*version - 1), path} : std::vector{path};
  }

 private:
  StatePtr FollowHint() {
    const StatePtr cached = Cached();
    const MetadataFolder::Hint hint = folder_.ReadHint();
    is_adopted_ = hint.name == kCatalogHint;
    if (is_adopted_) {
      const std::optional<int64_t> listed = NewestListed();
      return listed ? LoadNewestFrom(*listed, cached) : Keep(nullptr);
    }
    if (const auto named = hint.name.empty() ? std::nullopt : folder_.FindNamed(hint.name)) {
      const std::optional<int64_t> version = MetadataVersionOf(*named);
      if (StatePtr state = version ? LoadNewestFrom(*version, cached) : Load(*named, cached)) return state;
    }
    const int64_t known = std::max(hint.version, cached ? MetadataVersionOf(cached->path()).value_or(0) : 0);
    if (StatePtr state = known > 0 ? LoadNewestFrom(known, cached) : nullptr) return state;
    for (int listings = 0; listings < kMaxListings; ++listings) {
      const std::optional<int64_t> listed = NewestListed();
      if (!listed) return Keep(nullptr);
      if (StatePtr state = LoadNewestFrom(*listed, cached)) return state;
    }
    throw Error(ErrorKind::kCorrupt, "The newest metadata file in ", root_,
                "/metadata is listed but cannot be opened.");
  }

  // A power cut may bring back an older hint together with its file, but not that file's deleted successor, and so
  // hide every later commit. The next commit's sync settles a hint, so one far ahead of the deletions needs none.
  bool OldHintMayMislead(const TableState& state, int64_t version) const {
    const Properties& properties = state.file().properties;
    const int64_t oldest_kept = version - KeptMetadataFiles(properties);
    if (!DeletesOldMetadata(properties) || oldest_kept <= 1) return false;
    return storage_.IsRemote(root_) || folder_.ReadHint().version < oldest_kept + kSafeHintLead;
  }

  // Null when that version is gone. The file is looked at after the probe for its successor has failed, because only
  // then does its presence prove that the successor was never there.
  StatePtr LoadNewestFrom(int64_t version, const StatePtr& cached) {
    const bool is_remote = storage_.IsRemote(root_);
    std::string path =
        cached && MetadataVersionOf(cached->path()) == version ? cached->path() : folder_.PathOf(version);
    for (;; ++version) {
      // Each name costs a round trip there. A compressed file is then found through the hint, or its predecessor.
      const bool plain_only = is_remote && path == folder_.PathOf(version);
      std::optional<std::string> next = folder_.Find(version + 1, plain_only);
      if (!next) break;
      path = std::move(*next);
    }
    if (StatePtr state = Load(path, cached)) return state;
    const std::optional<std::string> renamed = folder_.Find(version);
    if (!renamed || *renamed == path) return nullptr;
    return folder_.Find(version + 1) ? LoadNewestFrom(version + 1, cached) : Load(*renamed, cached);
  }

  std::optional<int64_t> NewestListed() const {
    std::vector<std::string> paths = folder_.List();
    std::optional<int64_t> newest;
    for (const std::string& path : paths) newest = std::max(newest, MetadataVersionOf(path));
    // Once an adopting catalog has committed, the numbered files are out of date.
    if (is_adopted_) std::erase_if(paths, [](const std::string& path) { return MetadataVersionOf(path).has_value(); });
    if (is_adopted_ && !paths.empty()) newest.reset();
    if (newest || paths.empty()) return newest;

    std::ranges::sort(paths, std::greater());
    std::string candidates;
    for (size_t i = 0; i < std::min(paths.size(), kShownCandidates); ++i) candidates += "\n  " + paths[i];
    throw Error(ErrorKind::kInvalidInput, "The Iceberg table in ", root_, " belongs to a catalog and has no version ",
                "hint, and its newest metadata file may be a failed commit. Attach the catalog, or name a file, as in ",
                "iceberg.`", paths[0], "`. The newest of ", paths.size(), " candidates:", candidates);
  }

  StatePtr Load(const std::string& path, const StatePtr& cached) {
    if (cached && cached->path() == path && IsInPlace(*cached)) return cached;
    const std::optional<std::string> bytes = storage_.Read(path, kMaxJsonBytes);
    if (!bytes) return nullptr;
    MetadataFile file = ParseMetadataFile(*bytes, path, cached ? &cached->file() : nullptr);
    std::string root = RootFor(file);
    return Keep(std::make_shared<TableState>(std::move(file), path, std::move(root), *bytes));
  }

  // A metadata file that lies apart from its table's data does not tell where that has gone.
  std::string RootFor(const MetadataFile& file) const {
    if (only_file_.empty() || !IsAbsolutePath(file.location)) return root_;
    std::string location = CanonicalPath(file.location);
    const std::string_view parent = ParentOf(only_file_);
    const bool is_apart = NameOf(parent) != "metadata" ||
                          Locations(file.location, location).Directory("metadata", file.properties) == parent;
    return is_apart ? location : root_;
  }

  StatePtr Cached() {
    const std::lock_guard lock(mutex_);
    return cached_;
  }

  StatePtr Keep(StatePtr state) {
    const std::lock_guard lock(mutex_);
    const bool is_known =
        state && cached_ && state->path() == cached_->path() && state->first_bytes() == cached_->first_bytes();
    if (!is_known) cached_ = std::move(state);
    return cached_;
  }

  Runtime& runtime_;
  Storage& storage_;
  const std::string only_file_;
  const std::string root_;
  const MetadataFolder folder_;
  std::mutex mutex_;
  StatePtr cached_;
  // The last listing that settled the current state, and that state.
  ListedHead listed_;
  StatePtr listed_state_;
  // Until a listing has failed to settle it for a table that exists.
  std::atomic<bool> is_worth_listing_ = true;
  std::atomic<bool> is_adopted_ = false;
};

}  // namespace

std::unique_ptr<MetadataStore> OpenPathStore(Runtime& runtime, std::string path) {
  return std::make_unique<PathStore>(runtime, std::move(path));
}

void HandOverToCatalog(Runtime& runtime, const std::string& root) {
  MetadataFolder(runtime.storage(), root).WriteCatalogHint();
}

bool WasHandedOver(Runtime& runtime, const std::string& root) {
  return MetadataFolder(runtime.storage(), root).ReadHint().name == kCatalogHint;
}

bool HasMetadata(Runtime& runtime, const std::string& path) {
  if (IsMetadataFileName(path)) return runtime.storage().Stat(path).has_value();
  const MetadataFolder folder(runtime.storage(), path);
  const int64_t hinted = folder.ReadHint().version;
  return (hinted > 0 && folder.Find(hinted)) || !folder.List().empty();
}

}  // namespace lakebed::iceberg
