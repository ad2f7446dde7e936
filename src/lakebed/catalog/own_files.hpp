#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lakebed/storage/runtime.hpp"

// Whose the files in a table's folder are. Dropped and nested tables keep theirs there too.
namespace lakebed {

// The paths of the files in a table's folder that earlier, dropped tables of its name still own. Clean-up must spare
// them; they are deleted by `Catalog::PurgeDropped`.
std::set<std::string> FilesOfDroppedTables(Runtime& runtime, const std::string& table_root);

// The files in a table's folder that are that table's alone: not those of a dropped or nested table, and neither its
// log nor `_lakebed/`. They have sizes and times where the store tells those for free.
std::vector<FileInfo> ListOwnFiles(Runtime& runtime, const std::string& table_root);
// The same, relative to the folder.
std::vector<std::string> OwnFiles(Runtime& runtime, const std::string& table_root);

// Where a schema or a table keeps what is left of dropped tables, and where a table keeps that of one drop.
std::string DroppedFolder(std::string_view parent);
std::string ArchiveOf(const std::string& root, const std::string& id);
// Records in the archive that the table's own files are this drop's from now on.
void ArchiveOwnFiles(Runtime& runtime, const std::string& root, const std::string& id);
// The paths that were recorded. Whatever the record says, they lie in the table's folder.
std::vector<std::string> ArchivedPaths(Storage& storage, const std::string& root, const std::string& id);

}  // namespace lakebed
