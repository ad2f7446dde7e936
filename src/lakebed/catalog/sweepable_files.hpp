#pragma once

#include <string>
#include <vector>

#include "lakebed/table/table.hpp"

namespace lakebed {

// A `FolderLister`: the table's own files, without those that a table of the other format in the same folder reaches.
std::vector<FileInfo> SweepableFiles(const Table& table);

// Throws if the folder of a new table holds somebody's files, which clean-up would later take for the table's orphans.
void RequireNoStrayFiles(Runtime& runtime, const std::string& root);

}  // namespace lakebed
