#pragma once

#include <vector>

#include "lakebed/sql/history/change_scan.hpp"

namespace lakebed::sql {

// These give commits that lead to `last` in the history of `head`, oldest first and `last` included. That leaves out
// the ones that a rollback abandoned.

// From `first` on. Throws unless it is one of them.
std::vector<CommitRecord> CommitRange(const Table& table, const Snapshot& head, Version first, Version last);
// From the first that was made at `start` or later.
std::vector<CommitRecord> CommitsSince(const Table& table, const Snapshot& head, Millis start, Version last);

// Where the changes of a commit that recorded a change feed come from.
enum class FeedUse : uint8_t {
  kRead,    // From the feed, as Spark reads it.
  kIgnore,  // From its files, like any other commit's.
};

// Adds what each commit changed, with its position in `commits`, which are oldest first, as its step.
void AddCommits(duckdb::ClientContext& context, const Table& table, const std::vector<CommitRecord>& commits,
                FeedUse feed, ChangeScan& scan);

// Likewise, but leaves out a commit whose changes can no longer be read because a clean-up took the version before it.
void AddReadableCommits(duckdb::ClientContext& context, const Table& table, const std::vector<CommitRecord>& commits,
                        FeedUse feed, ChangeScan& scan);

}  // namespace lakebed::sql
