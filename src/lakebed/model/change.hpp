#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lakebed/model/data_file.hpp"
#include "lakebed/model/metadata.hpp"
#include "lakebed/model/row_set.hpp"

namespace lakebed {

// What a commit says about itself in the history, in Delta's vocabulary.
struct Operation {
  // Such as WRITE, DELETE, MERGE or SET TBLPROPERTIES.
  std::string name;
  // Plain text, such as `predicate` and `mode`.
  Properties parameters;
  // Such as numOutputRows, numDeletedRows or numTargetRowsInserted. The format adds those about files.
  std::map<std::string, int64_t> metrics;
  std::string user;
  std::string message;
};

// Rows taken from a file that stays in the table.
struct RowDeletion {
  // As the base snapshot lists it, or one of the same change's added files.
  DataFile file;
  // The rows that this change deletes.
  RowSet rows;
  // Those that were deleted before. The new deletion vector holds both.
  RowSet earlier;
};

// A numbered write of an application, which must land at most once.
struct AppBatch {
  std::string app_id;
  int64_t number = 0;
};

// An edit of a branch or tag. The format resolves it against the base on every attempt.
struct RefEdit {
  enum class Action : uint8_t {
    kCreateBranch,  // At `version`, or at the head of main.
    kCreateTag,     // Likewise.
    kDropBranch,
    kDropTag,
    kRollBack,        // To `version`, an ancestor.
    kRollBackToTime,  // To the newest ancestor made before `time`.
    kSetCurrent,      // To `version` or to the ref `target`.
    kFastForward,     // To the ref `target`.
  };

  Action action = Action::kCreateBranch;
  std::string name;
  std::optional<Version> version;
  std::optional<Millis> time;
  std::string target;
  // For creating: move a ref that exists, and how long to keep the ref and its snapshots.
  bool replace = false;
  std::optional<Millis> max_ref_age;
  std::optional<Millis> max_snapshot_age;
  std::optional<int64_t> min_snapshots;
};

// Work on the format's own records, which leaves the rows and their files alone. The format resolves it against the
// base on every attempt.
struct Maintenance {
  enum class Action : uint8_t {
    kFence,             // Makes a version of nothing, so that every commit that is under way loses its race.
    kExpire,            // Drops `refs` that have not moved, and then those `versions` that no ref names.
    kRewriteManifests,  // Merges small manifests.
  };

  Action action = Action::kFence;
  std::vector<Version> versions;
  std::map<std::string, Version> refs;
};

// Everything that one commit does to one table.
struct Change {
  // Unique, and stored with the commit, so that a writer can find it after a lost reply.
  std::string id;
  Operation operation;
  // Empty for the main branch.
  std::string branch;

  // As `Format::Admit` returned it. Always set when the change creates the table.
  std::optional<TableMetadata> metadata;
  FileSet added;
  // As the base snapshot lists them. Their deletes go with them.
  FileSet removed;
  // At most one for a path, and none for a removed one.
  std::vector<RowDeletion> deletions;
  // Files of the change feed. If there are any, they describe the whole commit.
  FileSet change_files;
  // False when rows only move between files.
  bool changes_rows = true;
  // The change read nothing of the table.
  bool blind = false;
  std::optional<AppBatch> batch;

  // Each of these excludes the fields above, but for the first three.
  // Brings back that version's rows, schema and constraints.
  std::optional<Version> restore;
  std::optional<RefEdit> ref_edit;
  std::optional<Maintenance> maintenance;
};

// One entry of a table's history.
struct CommitRecord {
  Version version = 0;
  // The version that this one replaced as its branch's head; none for the first. It may have expired.
  std::optional<Version> previous;
  Millis timestamp = 0;
  // `Change::id`, for a commit that Lakebed made.
  std::string id;
  Operation operation;
  // Rows inserted, updated or deleted, where the commit tells.
  std::optional<int64_t> changed_rows;
  std::optional<Version> read_version;
  std::optional<bool> blind;
  // False when the commit is known to have left the rows as they were.
  bool changes_rows = true;
  // Whether the commit itself created, altered, replaced or restored the table. An Iceberg snapshot may also differ
  // from the one before in a schema that was set between the two.
  bool sets_metadata = false;
  std::string user_id;
  std::string isolation_level;
  std::string engine;
};

}  // namespace lakebed
