#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "lakebed/delta/log_folder.hpp"
#include "lakebed/delta/snapshot.hpp"

namespace lakebed::delta {

// Loads a table's versions, each from the nearest one that it has loaded before. Safe to share between threads.
class Log {
 public:
  explicit Log(LogFolder folder) : folder_(std::move(folder)) {}

  const LogFolder& folder() const { return folder_; }

  // Loads the survey's newest version, for `Latest` to go on from.
  void Preload(const LogSurvey& survey);
  // Null when there is no table.
  DeltaSnapshotPtr Latest();
  // Throws kNotFound when there is none.
  DeltaSnapshotPtr ExistingHead();
  // Both throw kVersionNotFound.
  DeltaSnapshotPtr AtVersion(Version version);
  DeltaSnapshotPtr AtTime(Millis time);

  // A sentence that names them.
  std::string ReadableRange(const DeltaSnapshot& head) const;

 private:
  DeltaSnapshotPtr Advance(const DeltaSnapshotPtr& known) const;
  DeltaSnapshotPtr LoadNewest(const LogSurvey& survey) const;
  // Null when the log no longer reaches back that far.
  DeltaSnapshotPtr Load(const DeltaSnapshotPtr& head, Version version);
  DeltaSnapshotPtr LoadUnlessTrimmed(const DeltaSnapshotPtr& head, Version version);
  DeltaSnapshotPtr NearestLoaded(Version version);
  LogSurvey SurveyBefore(const DeltaSnapshot& head, Version version, Version floor) const;

  LogFolder folder_;
  // Never held while the store is at work.
  std::mutex mutex_;
  DeltaSnapshotPtr head_;
  // Older versions that were asked for, the latest request last.
  std::vector<DeltaSnapshotPtr> visited_;
};

}  // namespace lakebed::delta
