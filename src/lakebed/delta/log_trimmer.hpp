#pragma once

#include <map>
#include <optional>

#include "lakebed/delta/snapshot.hpp"
#include "lakebed/table/inventory.hpp"

namespace lakebed::delta {

// How long the log is kept. Nothing: for ever.
std::optional<Millis> LogRetentionOf(const TableMetadata& metadata);

// Finds the log's files that have expired and that no later version is built from.
class LogTrimmer {
 public:
  // The head must outlive it.
  explicit LogTrimmer(const DeltaSnapshot& head) : head_(head) {}

  // The versions from `floor` on stay too.
  LogCut Cut(Version floor, bool has_readers);

 private:
  void Look();
  LogCut CutAt(const CheckpointFiles& checkpoint) const;
  std::vector<FileInfo> UnusedSidecars(Version oldest_kept) const;

  const DeltaSnapshot& head_;
  // The oldest version that the log's retention keeps; 0 if it keeps all.
  std::optional<Version> retained_;
  LogSurvey survey_;
  // By the checkpoint that the log would start with.
  std::map<Version, LogCut> cuts_;
};

// Deletes what has expired of the log, as far as leases allow.
void TrimLog(const DeltaSnapshot& head);

// Makes the head durable, and then gives up the versions before `oldest_kept`.
void GiveUpBefore(const DeltaSnapshot& head, Version oldest_kept);

}  // namespace lakebed::delta
