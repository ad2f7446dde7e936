#pragma once

#include <vector>

#include "lakebed/table/table.hpp"

namespace lakebed {

// Some rows of one file. Never empty.
struct FileRows {
  DataFile file;
  RowSet rows;
};

// The stored rows that only one of two snapshots has, each side as its own snapshot lists the files. A row that was
// copied to another file is on both sides. Every file's `row_count` is known.
struct RowDifference {
  std::vector<FileRows> removed;
  std::vector<FileRows> added;
};

// Reads the deletes of the files in which the snapshots differ, and no other file. `from` may be null.
RowDifference DifferRows(const Table& table, const Snapshot* from, const Snapshot& to);

int64_t CountOf(const std::vector<FileRows>& files);

// Every physical row of the file. Sets its `row_count` from the footer if the table does not record it.
RowSet AllRows(Runtime& runtime, DataFile& file);

}  // namespace lakebed
