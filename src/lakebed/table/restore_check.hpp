#pragma once

#include "lakebed/table/table.hpp"

namespace lakebed {

// Throws kVersionNotFound if one of the files, as `target` lists them, or one of their delete files is gone.
void CheckRestorable(const Table& table, const Snapshot& target, const FileSet& files);

}  // namespace lakebed
