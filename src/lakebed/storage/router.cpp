#include "lakebed/storage/router.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/storage/local.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {

StorageRouter::StorageRouter() { Mount("", NewLocalStorage()); }

void StorageRouter::Mount(const std::string& scheme, std::shared_ptr<Storage> storage) {
  const std::unique_lock lock(mutex_);
  stores_.insert_or_assign(scheme, Store{.storage = std::move(storage)});
}

void StorageRouter::MountOnUse(const std::string& scheme, std::function<std::shared_ptr<Storage>()> open) {
  const std::unique_lock lock(mutex_);
  stores_.insert_or_assign(scheme, Store{.open = std::move(open)});
}

bool StorageRouter::Serves(std::string_view path) const {
  const std::string canonical = CanonicalPath(path);
  const std::shared_lock lock(mutex_);
  return stores_.contains(SchemeOf(canonical));
}

std::shared_ptr<Storage> StorageRouter::StoreFor(std::string_view path) const {
  // The system would take the part before it for the whole path, and so reach another file than the one we checked.
  if (const size_t end = path.find('\0'); end != std::string_view::npos) {
    throw Error(ErrorKind::kInvalidInput, "The path that starts with ", path.substr(0, end), " holds a NUL character");
  }
  {
    const std::shared_lock lock(mutex_);
    if (const auto found = stores_.find(SchemeOf(path)); found != stores_.end() && found->second.storage) {
      return found->second.storage;
    }
  }
  const std::unique_lock lock(mutex_);
  if (const auto found = stores_.find(SchemeOf(path)); found != stores_.end()) {
    Store& store = found->second;
    return store.storage ? store.storage : store.storage = store.open();
  }
  std::string served;
  for (const auto& [scheme, store] : stores_) {
    served += scheme.empty() ? "a local path" : " or " + scheme + "://";
  }
  throw Error(ErrorKind::kUnsupported, "Lakebed has no store for ", SchemeOf(path), ":// paths. Use ", served, ".");
}

void StorageRouter::ForEachStore(std::span<const std::string> paths,
                                 const std::function<void(Storage&, std::span<const std::string>)>& visit) const {
  while (!paths.empty()) {
    const std::shared_ptr<Storage> store = StoreFor(paths.front());
    const auto end = std::ranges::find_if(paths, [&](const std::string& path) { return StoreFor(path) != store; });
    const size_t count = end - paths.begin();
    visit(*store, paths.first(count));
    paths = paths.subspan(count);
  }
}

std::optional<std::string> StorageRouter::Read(const std::string& path, int64_t limit) {
  return StoreFor(path)->Read(path, limit);
}

void StorageRouter::ReadAt(const std::string& path, int64_t offset, std::span<char> buffer) {
  StoreFor(path)->ReadAt(path, offset, buffer);
}

std::optional<FileInfo> StorageRouter::Stat(const std::string& path) { return StoreFor(path)->Stat(path); }

void StorageRouter::List(const std::string& directory, const ListOptions& options,
                         const std::function<void(FileInfo)>& visit) {
  StoreFor(directory)->List(directory, options, visit);
}

std::unique_ptr<OutputFile> StorageRouter::Create(const std::string& path) { return StoreFor(path)->Create(path); }

void StorageRouter::Sync(std::span<const std::string> paths) {
  ForEachStore(paths, [&](Storage& store, std::span<const std::string> run) { store.Sync(run); });
}

Outcome StorageRouter::CreateIfAbsent(const std::string& path, std::string_view bytes) {
  return StoreFor(path)->CreateIfAbsent(path, bytes);
}

void StorageRouter::Replace(const std::string& path, std::string_view bytes) { StoreFor(path)->Replace(path, bytes); }

int64_t StorageRouter::Delete(std::span<const std::string> paths) {
  int64_t deleted = 0;
  ForEachStore(paths, [&](Storage& store, std::span<const std::string> run) { deleted += store.Delete(run); });
  return deleted;
}

void StorageRouter::Copy(const std::string& from, const std::string& to) {
  StoreFor(from) == StoreFor(to) ? StoreFor(from)->Copy(from, to) : Storage::Copy(from, to);
}

void StorageRouter::Move(const std::string& from, const std::string& to) {
  StoreFor(from) == StoreFor(to) ? StoreFor(from)->Move(from, to) : Storage::Move(from, to);
}

void StorageRouter::SyncDirectory(const std::string& directory) { StoreFor(directory)->SyncDirectory(directory); }

void StorageRouter::RemoveEmptyDirectories(const std::string& directory) {
  StoreFor(directory)->RemoveEmptyDirectories(directory);
}

void StorageRouter::Authorize(const Grant& grant) {
  if (Serves(grant.prefix)) {
    StoreFor(grant.prefix)->Authorize(grant);
  }
}

std::unique_ptr<Turn> StorageRouter::TakeTurn(const std::string& table_root) {
  return StoreFor(table_root)->TakeTurn(table_root);
}

bool StorageRouter::IsRemote(const std::string& path) const { return StoreFor(path)->IsRemote(path); }

}  // namespace lakebed
