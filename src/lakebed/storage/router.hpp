#pragma once

#include <functional>
#include <map>
#include <memory>
#include <shared_mutex>
#include <string>
#include <string_view>

#include "lakebed/storage/storage.hpp"

namespace lakebed {

// Passes each call to the store that serves the path's scheme. It starts with the local store alone.
class StorageRouter : public Storage {
 public:
  StorageRouter();

  // Serves `scheme://` from `storage`, in place of any store that did before.
  void Mount(const std::string& scheme, std::shared_ptr<Storage> storage);
  // Likewise, but the store is opened when a path first needs it.
  void MountOnUse(const std::string& scheme, std::function<std::shared_ptr<Storage>()> open);
  // The path need not be canonical.
  bool Serves(std::string_view path) const;

  std::optional<std::string> Read(const std::string& path, int64_t limit) override;
  void ReadAt(const std::string& path, int64_t offset, std::span<char> buffer) override;
  std::optional<FileInfo> Stat(const std::string& path) override;
  void List(const std::string& directory, const ListOptions& options,
            const std::function<void(FileInfo)>& visit) override;
  std::unique_ptr<OutputFile> Create(const std::string& path) override;
  void Sync(std::span<const std::string> paths) override;
  Outcome CreateIfAbsent(const std::string& path, std::string_view bytes) override;
  void Replace(const std::string& path, std::string_view bytes) override;
  int64_t Delete(std::span<const std::string> paths) override;
  void Copy(const std::string& from, const std::string& to) override;
  void Move(const std::string& from, const std::string& to) override;
  void SyncDirectory(const std::string& directory) override;
  void RemoveEmptyDirectories(const std::string& directory) override;
  void Authorize(const Grant& grant) override;
  std::unique_ptr<Turn> TakeTurn(const std::string& table_root) override;
  bool IsRemote(const std::string& path) const override;

 private:
  struct Store {
    // Null until `open` has been called.
    std::shared_ptr<Storage> storage;
    std::function<std::shared_ptr<Storage>()> open;
  };

  // Throws kUnsupported for a scheme that no store serves.
  std::shared_ptr<Storage> StoreFor(std::string_view path) const;
  // Calls `visit` for each run of paths that one store serves.
  void ForEachStore(std::span<const std::string> paths,
                    const std::function<void(Storage&, std::span<const std::string>)>& visit) const;

  mutable std::shared_mutex mutex_;
  mutable std::map<std::string, Store, std::less<>> stores_;
};

}  // namespace lakebed
