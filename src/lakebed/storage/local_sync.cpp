#include "lakebed/storage/local_sync.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <utility>

#include "lakebed/storage/descriptor.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/storage/system.hpp"

namespace lakebed {
namespace {

constexpr size_t kMostSettledDirectories = 100'000;
// Up to this many, the first sync leaves the others so little to do that threads would cost more than they save.
constexpr size_t kMostSerialSyncs = 2;

void SyncPath(std::string_view path, bool is_directory) {
  const Descriptor file(std::string(path), O_RDONLY);
  if (file) {
    file.Sync();
  } else if (!is_directory || errno != EACCES) {  // A directory that we may only pass through is not one that we made.
    ThrowSystemError("sync", path);
  }
}

}  // namespace

void LocalSyncer::SyncFiles(std::span<const std::string> paths) {
  std::set<std::string_view> directories;
  for (const std::string& path : paths) {
    directories.insert(ParentOf(path));
  }
  Sync(paths, std::move(directories));
}

void LocalSyncer::SyncDirectory(std::string_view directory) { Sync({}, {directory}); }

void LocalSyncer::Sync(std::span<const std::string> files, std::set<std::string_view> directories) {
  Directories unsettled;
  for (const std::string_view directory : directories) {
    CollectUnsettled(directory, unsettled);
  }
  for (const auto& [directory, identity] : unsettled) {
    directories.insert(ParentOf(directory));
  }

  std::vector<std::string_view> paths(files.begin(), files.end());
  paths.insert(paths.end(), directories.begin(), directories.end());
  const auto sync = [&](size_t index) { SyncPath(paths[index], index >= files.size()); };
  if (paths.size() > kMostSerialSyncs) {
    RunInParallel(paths.size(), sync, /*waits=*/true);
  } else {
    for (size_t index = 0; index < paths.size(); ++index) {
      sync(index);
    }
  }

  const std::lock_guard lock(mutex_);
  if (settled_.size() > kMostSettledDirectories) {
    settled_.clear();
  }
  for (const auto& [directory, identity] : unsettled) {
    if (std::get<2>(identity) != 0) {  // Without a time of birth, a reused inode would pass for the old directory.
      settled_.insert_or_assign(std::string(directory), identity);
    }
  }
}

void LocalSyncer::CollectUnsettled(std::string_view directory, Directories& unsettled) {
  for (; directory != "/" && !unsettled.contains(directory); directory = ParentOf(directory)) {
    struct statx status = {};
    if (statx(AT_FDCWD, std::string(directory).c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0) {
      ThrowSystemError("sync", directory);
    }
    if ((status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) {
      return;
    }
    const Identity identity = {makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino,
                               status.stx_btime.tv_sec, status.stx_btime.tv_nsec};
    const std::lock_guard lock(mutex_);
    if (const auto known = settled_.find(directory); known != settled_.end() && known->second == identity) {
      return;
    }
    unsettled.emplace(directory, identity);
  }
}

}  // namespace lakebed
