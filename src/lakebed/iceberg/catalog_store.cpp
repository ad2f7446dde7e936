#include <algorithm>
#include <mutex>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/iceberg/damage.hpp"
#include "lakebed/iceberg/metadata_store.hpp"
#include "lakebed/iceberg/properties.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::iceberg {
namespace {

class CatalogStore : public MetadataStore {
 public:
  CatalogStore(Runtime& runtime, std::shared_ptr<Registration> registration, std::string new_root)
      : runtime_(runtime), registration_(std::move(registration)), new_root_(std::move(new_root)) {}

  StatePtr Current() override {
    std::optional<Registration::Pointer> pointer = registration_->Load();
    std::string vanished;
    while (pointer) {
      StatePtr cached = Cached();
      if (cached && cached->path() == pointer->metadata_path) return cached;
      const std::string path = CanonicalPath(pointer->metadata_path);
      if (!pointer->metadata_json) pointer->metadata_json = runtime_.storage().Read(path, kMaxJsonBytes);
      if (pointer->metadata_json) {
        MetadataFile file = ParseMetadataFile(*pointer->metadata_json, path, cached ? &cached->file() : nullptr);
        std::string root =
            IsAbsolutePath(file.location) ? CanonicalPath(file.location) : std::string(ParentOf(ParentOf(path)));
        return Keep(std::make_shared<TableState>(std::move(file), std::move(pointer->metadata_path), std::move(root)));
      }
      // Later commits may have deleted the file since the catalog named it.
      if (std::exchange(vanished, path) == path) {
        throw Error(ErrorKind::kCorrupt, "The catalog names the metadata file ", path, ", which is missing.");
      }
      pointer = registration_->Load();
    }
    return Keep(nullptr);
  }

  std::string Root() override {
    std::unique_lock lock(mutex_);
    if (!is_loaded_) {
      lock.unlock();
      Current();
      lock.lock();
    }
    return cached_ ? cached_->locations().root() : new_root_;
  }

  std::shared_ptr<Registration> registration() const override { return registration_; }
  void CheckWritable(const TableState&) const override {}

  std::string NextPath(const TableState* base, const MetadataFile& next) override {
    const std::string_view name = base ? NameOf(base->path()) : "";
    const int64_t number =
        std::clamp<int64_t>(ParseInteger(name.substr(0, name.find('-'))).value_or(-1), -1, INT32_MAX);
    const Locations locations(next.location, base ? base->locations().root() : new_root_);
    return JoinPath(locations.Directory("metadata", next.properties),
                    duckdb::StringUtil::Format("%05d-%s.metadata.json", number + 1, runtime_.NewUuid()));
  }

  // The catalog swaps its pointer only from the base, so there are no holes.
  bool StillHolds(const TableState&) override { return true; }
  bool IsInPlace(const TableState&) override { return true; }

  void Published(const StatePtr& state) override {
    // A catalog that takes updates wrote a file of its own, which may differ from ours.
    if (!registration_->TakesUpdates()) Keep(state);
  }

 private:
  StatePtr Cached() {
    const std::lock_guard lock(mutex_);
    return cached_;
  }

  StatePtr Keep(StatePtr state) {
    const std::lock_guard lock(mutex_);
    is_loaded_ = true;
    if (!state || !cached_ || cached_->path() != state->path()) cached_ = std::move(state);
    return cached_;
  }

  Runtime& runtime_;
  const std::shared_ptr<Registration> registration_;
  const std::string new_root_;
  std::mutex mutex_;
  bool is_loaded_ = false;
  StatePtr cached_;
};

}  // namespace

std::unique_ptr<MetadataStore> OpenCatalogStore(Runtime& runtime, std::shared_ptr<Registration> registration,
                                                std::string new_root) {
  if (!new_root.empty()) new_root = CanonicalPath(new_root);
  return std::make_unique<CatalogStore>(runtime, std::move(registration), std::move(new_root));
}

}  // namespace lakebed::iceberg
