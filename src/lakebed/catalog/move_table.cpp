#include "lakebed/catalog/move_table.hpp"

#include <set>
#include <vector>

#include "lakebed/catalog/files.hpp"
#include "lakebed/catalog/own_files.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/table/horizon.hpp"
#include "lakebed/table/lease_record.hpp"

namespace lakebed {
namespace {

// Refuses a move that would leave a live file behind, or put one in the place of a dropped table's.
void CheckFilesCanMove(Runtime& runtime, const Snapshot& head, const std::string& from, const std::string& to) {
  const std::vector<std::string> names = OwnFiles(runtime, from);
  const std::set<std::string> own(names.begin(), names.end());
  const std::set<std::string> taken = FilesOfDroppedTables(runtime, to);
  const auto refuse = [&](const std::string& path, std::string_view reason) {
    throw Error(ErrorKind::kUnsupported, "The table cannot be renamed, because its file ", path, reason,
                ". Copy the rows with CREATE TABLE ... AS and drop the old table.");
  };
  for (const DataFile& file : head.Files({})) {
    if (IsInside(file.path, from) && !own.contains(file.path.substr(from.size() + 1))) {
      refuse(file.path, " is missing, linked or shared with another table");
    }
  }
  for (const std::string& name : names) {
    if (taken.contains(JoinPath(to, name))) {
      refuse(JoinPath(from, name), " has the name of a file that a dropped table owns");
    }
  }
}

// Links those of the source's files that are not among the `linked` ones yet.
void LinkOwnFiles(Runtime& runtime, const std::string& from, const std::string& to, std::set<std::string>& linked) {
  std::vector<std::string> names = OwnFiles(runtime, from);
  std::erase_if(names, [&](const std::string& name) { return !linked.insert(name).second; });
  CopyFiles(runtime, from, to, names);
}

}  // namespace

void MoveTable(Runtime& runtime, const FormatKind& kind, const std::string& from, const std::string& to) {
  Storage& storage = runtime.storage();
  if (!kind.is_movable || storage.IsRemote(from)) {
    throw Error(ErrorKind::kUnsupported, "RENAME TO would have to move the table at ", from,
                ", which only a Delta table on a local disk allows. Use a SQL or REST catalog, or copy the rows with "
                "CREATE TABLE ... AS and drop the old table.");
  }
  const std::unique_ptr<Turn> turn = storage.TakeTurn(from);
  const SnapshotPtr head = kind.open(runtime, from)->Latest("");
  if (!head) {
    throw Error(ErrorKind::kNotFound, "The table at ", from, " was dropped or renamed meanwhile.");
  }
  const LeaseSurvey leases = ReadLeases(runtime, from, /*may_write=*/false);
  if (leases.in_force != Protection()) {
    throw Error(ErrorKind::kConflict, "The table at ", from,
                " cannot be renamed while a query or transaction is using it. Try again when that has ended.");
  }
  CheckFilesCanMove(runtime, *head, from, to);
  const std::string& id = head->metadata().id;
  if (const Version horizon = ReadHorizon(storage, from, id); horizon > 0) RaiseHorizon(storage, to, id, horizon);
  std::set<std::string> linked;
  LinkOwnFiles(runtime, from, to, linked);
  storage.RemoveEmptyDirectories(JoinPath(to, kind.log_folder));
  storage.Move(JoinPath(from, kind.log_folder), JoinPath(to, kind.log_folder));

  const SnapshotPtr moved = kind.open(runtime, to)->Latest("");
  for (const DataFile& file : moved ? moved->Files({}) : FileSet()) {
    if (IsInside(file.path, from)) {
      // The log names it by its absolute path.
      linked.erase(file.path.substr(from.size() + 1));
    } else if (IsInside(file.path, to) && !storage.Stat(file.path)) {
      // Another engine, which takes no turns, committed just before the move.
      LinkOwnFiles(runtime, from, to, linked);
    }
  }
  DeleteFiles(storage, from, {linked.begin(), linked.end()});
  DeleteHorizon(storage, from, id);
  storage.RemoveEmptyDirectories(from);
}

}  // namespace lakebed
