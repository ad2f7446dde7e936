#include "lakebed/table/restore_check.hpp"

#include <functional>

#include "lakebed/model/error.hpp"

namespace lakebed {
namespace {

// Calls `refuse`, which throws, with the reason why one of the files cannot be read.
void CheckFilesAreThere(const Table& table, const Snapshot& version, const FileSet& files,
                        const std::function<void(const std::string&)>& refuse) {
  const auto check = [&](size_t index) {
    const DataFile& file = files[index];
    if (!table.runtime.storage().Stat(file.path)) refuse("the file " + file.path + " is gone");
    try {
      if (!file.deletes_id.empty()) version.DeletedRows(file);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCorrupt) throw;
      refuse("a file of deleted rows cannot be read (" + error.message() + ")");
    }
  };
  table.runtime.ParallelFor(files.size(), check, table.runtime.storage().IsRemote(table.format->root()));
}

}  // namespace

void CheckRestorable(const Table& table, const Snapshot& target, const FileSet& files) {
  CheckFilesAreThere(table, target, files, [&](const std::string& reason) {
    throw Error(ErrorKind::kVersionNotFound, "Cannot restore table ", table.name, " to version ", *target.version(),
                ": ", reason, ". A clean-up may have deleted it; choose a later version.");
  });
}

void CheckReadable(const Table& table, const Snapshot& version, const std::string& kept) {
  const auto refuse = [&](const std::string& reason) {
    throw Error(ErrorKind::kVersionNotFound, "Version ", *version.version(), " of table ", table.name,
                " was cleaned up: ", reason, ". ", kept);
  };
  try {
    CheckFilesAreThere(table, version, version.Files(FileFilter()), refuse);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
    refuse(error.message());
  }
}

}  // namespace lakebed
