#pragma once

#include <string>

#include "lakebed/iceberg/table_state.hpp"
#include "lakebed/model/change.hpp"

// The steps by which a commit turns its base into the next metadata file.
namespace lakebed::iceberg {

// A copy of the base, which may be null, that names it in its log and is dated after everything in it.
MetadataFile BeginNextFile(const TableState* base, const std::string& root, Millis now);
// Returns the entries that dropped off the log.
std::vector<MetadataLogEntry> TrimMetadataLog(MetadataFile& next);

// Stores what `Admit` returned. Throws kConflict when another commit has taken its new ids since.
void ApplyMetadata(const TableMetadata& metadata, const TableState* base, MetadataFile& next);
// Makes the snapshot's schema the current one again, for a restore of `branch`.
void RestoreSchema(const TableState& base, const SnapshotRecord& target, const std::string& branch, MetadataFile& next);

// Keeps the branch's retention, and logs a move of the main branch.
void MoveBranch(const std::string& branch, Version snapshot_id, MetadataFile& next);
// Sets the limits that the edit names.
void SetRetention(const RefEdit& edit, Ref& ref);
// Returns the branch that it moved, if it moved one.
std::optional<std::string> ApplyRefEdit(const RefEdit& edit, const TableState& base, MetadataFile& next);

}  // namespace lakebed::iceberg
