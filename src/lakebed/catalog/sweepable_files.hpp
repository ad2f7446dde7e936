#pragma once

#include <vector>

#include "lakebed/table/table.hpp"

namespace lakebed {

// A `FolderLister`: the table's own files, without those that a table of the other format in the same folder reaches.
std::vector<FileInfo> SweepableFiles(const Table& table);

}  // namespace lakebed
