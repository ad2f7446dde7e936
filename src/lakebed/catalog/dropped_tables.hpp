#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lakebed/catalog/table_log.hpp"
#include "lakebed/table/table.hpp"

namespace lakebed {

// One DROP TABLE in a directory warehouse.
struct DropRecord {
  // The time of the drop, a dash and a UUID.
  std::string id;
  // The content of the name's pointer file, if it had one.
  std::string pointer;
  // Whether the table lay in the name's own folder. If not, there is nothing to it but the pointer.
  bool in_folder = false;
  std::string table_id;
  // The name of the commit file whose place the tombstone took.
  std::string closed_at;
  // Its files are never deleted.
  bool keeps_files = false;
  // Its files are being deleted, so it cannot be taken back.
  bool purging = false;
};

// The dropped tables of one name in a directory warehouse. The records lie in `SCHEMA/_lakebed/dropped/NAME/`; each
// table's log, and the list of its files, in `SCHEMA/NAME/_lakebed/dropped/ID/`. Its other files stay where they were.
class DroppedTables {
 public:
  DroppedTables(Runtime& runtime, std::string table_root);

  // The names that have records.
  static std::vector<std::string> NamesIn(Runtime& runtime, const std::string& schema_folder);

  // Gives the record its id. False when there is no table to drop.
  bool Drop(DropRecord& record);
  // Completes a DROP, or reverts an UNDROP, whose process died.
  void FinishInterrupted();
  // The latest drop that can still be taken back.
  std::optional<DropRecord> Latest();
  // False when another table has taken the folder, or the record is gone.
  bool Undrop(const DropRecord& record);
  void Purge(const DropRecord& record);
  void PurgeExpired();
  // Whether the table with this id was dropped before the commit at this path was made.
  bool WasDroppedBefore(const std::string& table_id, const std::string& commit_path);

 private:
  // Oldest first.
  std::vector<std::string> Ids();
  std::optional<DropRecord> Read(const std::string& id);
  void Finish(const Tombstone& tombstone);
  void DeleteArchive(const std::string& id);
  // Those of the dropped table's files that no table in the folder uses today.
  std::vector<std::string> UnusedFiles(const DropRecord& record);

  Runtime& runtime_;
  Storage& storage_;
  std::string root_;
  std::string records_;
  TableLog log_;
};

}  // namespace lakebed
