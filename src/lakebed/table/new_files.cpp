#include "lakebed/table/new_files.hpp"

#include <exception>

namespace lakebed {

void NewFiles::Sync(std::span<const std::string> paths) {
  std::vector<std::string> unsynced;
  for (const std::string& path : paths) {
    const auto file = is_synced_.find(path);
    if (file != is_synced_.end() && !file->second) unsynced.push_back(path);
  }
  if (unsynced.empty()) return;
  table_.runtime.storage().Sync(unsynced);
  for (const std::string& path : unsynced) is_synced_[path] = true;
}

void NewFiles::Release(std::span<const std::string> paths) {
  for (const std::string& path : paths) is_synced_.erase(path);
}

void NewFiles::DeleteAll() noexcept {
  try {
    std::vector<std::string> paths;
    paths.reserve(is_synced_.size());
    for (const auto& [path, is_synced] : is_synced_) paths.push_back(path);
    if (!paths.empty()) table_.runtime.storage().Delete(paths);
  } catch (const std::exception&) {
    // Nothing refers to them, and VACUUM will find them.
  }
  is_synced_.clear();
}

}  // namespace lakebed
