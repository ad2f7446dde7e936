#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lakebed/storage/runtime.hpp"

namespace lakebed {

// A file in the place of a log's next commit that no engine can read as one. While it is there the table does not
// exist and nobody can commit to it, so creating and deleting it are the atomic steps of DROP and UNDROP.
struct Tombstone {
  std::string path;
  // What its author needs another process to know in order to finish the job.
  std::string note;
};

// Takes the log of a table that is committed to by path out of its folder, and puts it back.
class TableLog {
 public:
  TableLog(Runtime& runtime, std::string root);

  size_t CountFiles() const;
  // The path of the file with the highest version.
  std::optional<std::string> NewestCommit() const;
  std::optional<Tombstone> FindTombstone() const;
  // Nothing when there is no table, or another tombstone was first.
  std::optional<Tombstone> Close(const std::string& note) const;
  // Copies the log to the folder `archive`, durably.
  void Save(const Tombstone& tombstone, const std::string& archive) const;
  // Deletes the log, and last the tombstone. Stops early if someone else has finished the job.
  void Clear(const Tombstone& tombstone) const;

  // Closes the empty log with a tombstone and copies `archive` back behind it. Nothing, and no change, if a table is
  // there. `Open` then makes the table appear.
  std::optional<Tombstone> Restore(const std::string& archive, const std::string& note) const;
  void Open(const Tombstone& tombstone) const;

 private:
  struct File;

  // The log files under `folder`: first those of no version, then from the oldest to the newest.
  std::vector<File> List(const std::string& folder) const;
  // Those of the table, but for the tombstone.
  std::vector<std::string> NamesBehind(const Tombstone& tombstone) const;
  bool Plant(const Tombstone& tombstone) const;
  bool Stands(const Tombstone& tombstone) const;

  Runtime& runtime_;
  Storage& storage_;
  std::string root_;
};

}  // namespace lakebed
