#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lakebed/storage/runtime.hpp"

namespace lakebed::delta {

// Lakebed sums up the commits before each multiple of this in a log compaction file.
inline constexpr Version kCompactionInterval = 100;

// A checkpoint whose parts are all there. A size of 0 is not known yet.
struct CheckpointFiles {
  Version version = 0;
  std::vector<FileInfo> parts;
};

// What is known of the log's files from some version on.
struct LogSurvey {
  std::optional<Version> first_commit;
  std::optional<Version> last_commit;
  std::map<Version, CheckpointFiles> checkpoints;
  // First to last version. Only a listing knows them.
  std::optional<std::map<Version, Version>> compactions;

  // Of any commit or checkpoint; nothing when there is no table.
  std::optional<Version> Newest() const;
  // The newest that is not after `version`, or null.
  const CheckpointFiles* CheckpointFor(Version version) const;

  // From a listing that tells sizes and times for free.
  std::optional<FileInfo> first_info;
  std::optional<FileInfo> last_info;
  int64_t commit_count = 0;
};

// The names in `_delta_log`, and the cheapest ways to learn which exist: on a local disk by probing, and on an object
// store by one listing.
class LogFolder {
 public:
  LogFolder(Runtime& runtime, std::string root);

  Runtime& runtime() const { return *runtime_; }
  Storage& storage() const { return runtime_->storage(); }
  const std::string& root() const { return root_; }
  const std::string& path() const { return path_; }
  bool is_remote() const { return is_remote_; }

  std::string CommitPath(Version version) const;
  std::string CheckpointPath(Version version) const;
  std::string CompactionPath(Version first, Version last) const;
  std::string HintPath() const;

  // The checkpoint that `_last_checkpoint` names, which may not exist. Nothing when the hint is missing or damaged.
  std::optional<CheckpointFiles> ReadHint() const;
  LogSurvey List(Version from) const;
  // Of a listing that was made elsewhere.
  LogSurvey SurveyOf(std::vector<FileInfo> files) const;
  // Enough to load the newest version.
  LogSurvey Survey() const;
  // What came after `version`, which `anchor` held. Nothing if that file is gone or another, or if a gap follows it.
  std::optional<LogSurvey> Follow(Version version, const FileInfo& anchor) const;

  // Where the unbroken run of commits that ends at `head` starts.
  Version OldestCommit(Version head) const;
  // When the files of those commits were written; a missing one's time is 0.
  std::vector<Millis> CommitFileTimes(Version first, Version last) const;

 private:
  // Drops from a listing's survey what cannot be relied on.
  LogSurvey Vetted(LogSurvey survey) const;
  // The end of the run of commits that follows `version`.
  Version ProbeForward(Version version) const;
  // Fills in the sizes; false if a part is missing or empty.
  bool Confirm(CheckpointFiles& checkpoint) const;
  std::string StartOfListing(Version from) const;

  Runtime* runtime_;
  std::string root_;
  std::string path_;
  bool is_remote_;
};

}  // namespace lakebed::delta
