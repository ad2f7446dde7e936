#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "lakebed/table/table.hpp"

namespace lakebed {

// The files that a transaction has written and that no commit is known to hold. It deletes those that it still has
// when it is destroyed.
class NewFiles {
 public:
  explicit NewFiles(const Table& table) : table_(table) {}
  NewFiles(const NewFiles&) = delete;
  NewFiles& operator=(const NewFiles&) = delete;
  ~NewFiles() { DeleteAll(); }

  void Track(const std::string& path) { is_synced_.emplace(path, false); }
  // Makes those of the files that it has durable, unless they are already.
  void Sync(std::span<const std::string> paths);
  // Gives up the files, because a commit holds them or may yet.
  void Release(std::span<const std::string> paths);
  void DeleteAll() noexcept;

 private:
  const Table& table_;
  std::map<std::string, bool> is_synced_;
};

}  // namespace lakebed
