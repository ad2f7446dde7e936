#pragma once

#include <vector>

#include "lakebed/table/table.hpp"

namespace lakebed {

// How the commits that take back others name themselves in the history.
inline constexpr const char* kUndoOperation = "UNDO";
inline constexpr const char* kRestoreOperation = "RESTORE";
// The parameter with the version that was undone or restored.
inline constexpr const char* kVersionParameter = "version";
// The metric with the rows that an UNDO left as later commits had made them.
inline constexpr const char* kKeptRowsMetric = "numKeptRows";

// A commit that is still in effect, and what has happened to the rows since.
struct Aftermath {
  CommitRecord commit;
  // Newest first. Leaves out those that only moved rows, and those that were taken back, with what took them back.
  std::vector<CommitRecord> later;
};

// Throws when the version is not in the history of `head`, or an UNDO, a RESTORE or a rollback has taken it back.
Aftermath TraceCommit(const Table& table, const Snapshot& head, Version version);

// Whether the commit is a MERGE that inserted rows, or that does not say.
bool MayHaveMergedRowsIn(const CommitRecord& commit);

}  // namespace lakebed
