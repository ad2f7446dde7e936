#pragma once

#include <string>

#include "lakebed/storage/runtime.hpp"

// A SQL or REST catalog does not record who chose a table's folder. So Lakebed marks the ones that it chose, and takes
// every other for a LOCATION, whose files it never deletes.
namespace lakebed {

// The folder of the table that the metadata file belongs to, if it is laid out as usual.
std::string FolderOfMetadata(const std::string& metadata_path);

void OwnFolder(Storage& storage, const std::string& folder);
void DisownFolder(Storage& storage, const std::string& folder);
// Deletes the table whose last metadata file this was, unless its folder is not marked. Spares nested tables.
void DeleteOwnedTable(Runtime& runtime, const std::string& metadata_path);
// Whether the folder holds later metadata than this file, which means that another catalog has taken the table over.
bool WasContinued(Storage& storage, const std::string& metadata_path);

}  // namespace lakebed
