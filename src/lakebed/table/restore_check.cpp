#include "lakebed/table/restore_check.hpp"

#include "lakebed/model/error.hpp"

namespace lakebed {

void CheckRestorable(const Table& table, const Snapshot& target, const FileSet& files) {
  const auto refuse = [&](const std::string& reason) {
    throw Error(ErrorKind::kVersionNotFound, "Cannot restore table ", table.name, " to version ", *target.version(),
                ": ", reason, ". A clean-up may have deleted it; choose a later version.");
  };
  const auto check = [&](size_t index) {
    const DataFile& file = files[index];
    if (!table.runtime.storage().Stat(file.path)) refuse("the file " + file.path + " is gone");
    try {
      if (!file.deletes_id.empty()) target.DeletedRows(file);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCorrupt) throw;
      refuse("a file of deleted rows cannot be read (" + error.message() + ")");
    }
  };
  table.runtime.ParallelFor(files.size(), check, table.runtime.storage().IsRemote(table.format->root()));
}

}  // namespace lakebed
