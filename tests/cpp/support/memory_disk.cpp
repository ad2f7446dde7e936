#include "support/memory_disk.hpp"

#include <utility>

#include "lakebed/storage/path.hpp"

namespace lakebed::test {

const MemoryDisk::File* MemoryDisk::Find(const std::string& path) const {
  const auto found = files_.find(path);
  return found == files_.end() ? nullptr : &found->second;
}

void MemoryDisk::NoteChange(const std::string& path) {
  const File* file = Find(path);
  durable_.emplace(path, file != nullptr ? *file : File());
  whole_.erase(path);
}

void MemoryDisk::Put(const std::string& path, std::string bytes, Millis now) {
  NoteChange(path);
  files_[path] = {std::make_shared<const std::string>(std::move(bytes)), now, ++serials_};
}

bool MemoryDisk::Remove(const std::string& path) {
  if (!files_.contains(path)) return false;
  NoteChange(path);
  files_.erase(path);
  return true;
}

void MemoryDisk::SyncDirectory(std::string_view directory) {
  std::erase_if(durable_, [&](const auto& entry) {
    return ParentOf(entry.first) == directory && (whole_.erase(entry.first) > 0 || !files_.contains(entry.first));
  });
}

void MemoryDisk::Sync(const std::string& path) {
  durable_.erase(path);
  whole_.erase(path);
}

void MemoryDisk::PowerCut(const std::function<uint64_t()>& random) {
  for (const auto& [path, durable] : std::exchange(durable_, {})) {
    const uint64_t fate = random() % 4;
    const auto file = files_.find(path);
    if (fate == 0) continue;
    if (fate == 1 && file != files_.end() && !whole_.contains(path)) {
      file->second.bytes = std::make_shared<const std::string>();
    } else if (durable.bytes) {
      files_[path] = durable;
    } else {
      files_.erase(path);
    }
  }
  whole_.clear();
}

}  // namespace lakebed::test
