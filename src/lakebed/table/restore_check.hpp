#pragma once

#include "lakebed/table/table.hpp"

namespace lakebed {

// Throws kVersionNotFound if one of the files, as `target` lists them, or one of their delete files is gone.
void CheckRestorable(const Table& table, const Snapshot& target, const FileSet& files);
// Likewise for every file of a version that a clean-up has given up. `kept` tells which versions it has not.
void CheckReadable(const Table& table, const Snapshot& version, const std::string& kept);

}  // namespace lakebed
