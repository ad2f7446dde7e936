#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace lakebed {

// Makes local files durable. A file survives a power cut only if its entry does, and its directory's entry, and so on
// upwards; whoever made those directories may not have synced them yet. Each is therefore synced once, and remembered.
class LocalSyncer {
 public:
  // The files' content and entries.
  void SyncFiles(std::span<const std::string> paths);
  // The directory's entries.
  void SyncDirectory(std::string_view directory);

 private:
  // Device, inode and time of birth, which tell a directory from a later one at its path.
  using Identity = std::tuple<uint64_t, uint64_t, int64_t, uint32_t>;
  using Directories = std::map<std::string_view, Identity>;

  void Sync(std::span<const std::string> files, std::set<std::string_view> directories);
  // Adds `directory` and its ancestors, up to the first whose own entry is known to be durable.
  void CollectUnsettled(std::string_view directory, Directories& unsettled);

  std::mutex mutex_;
  std::map<std::string, Identity, std::less<>> settled_;
};

}  // namespace lakebed
