#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "lakebed/storage/storage.hpp"

namespace lakebed::test {

// Files in memory, which remember what a power cut would leave of them. Not safe to share between threads.
class MemoryDisk {
 public:
  struct File {
    std::shared_ptr<const std::string> bytes;
    Millis modified = 0;
    uint64_t serial = 0;
  };

  // By path.
  const std::map<std::string, File>& files() const { return files_; }
  // Null when there is none.
  const File* Find(const std::string& path) const;

  // Neither is durable yet.
  void Put(const std::string& path, std::string bytes, Millis now);
  bool Remove(const std::string& path);

  // The file's content is durable, so that it can only vanish whole.
  void SyncContent(const std::string& path) { whole_.insert(path); }
  // Makes the removals in the directory durable, and those of its files whose content is.
  void SyncDirectory(std::string_view directory);
  // Makes this file durable as it is now, or its absence, and nothing else.
  void Sync(const std::string& path);

  // Each change that is not durable is kept, undone or, if it wrote content, left empty.
  void PowerCut(const std::function<uint64_t()>& random);

 private:
  void NoteChange(const std::string& path);

  std::map<std::string, File> files_;
  // What each path with an unsynced change durably holds; no bytes for no file.
  std::map<std::string, File> durable_;
  std::set<std::string> whole_;
  uint64_t serials_ = 0;
};

}  // namespace lakebed::test
