#include "lakebed/delta/replay.hpp"

#include <algorithm>
#include <functional>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "lakebed/model/error.hpp"

namespace lakebed::delta {
namespace {

constexpr Version kMostRecentCommits = 16;
constexpr size_t kMostRecentCommitBytes = 64 << 10;
// Bounds the memory that is not packed yet, and the work done before a missing commit is noticed.
constexpr size_t kRunsPerWave = 128;

// Commits that one task reads.
struct Run {
  Version first;
  Version last;
  // A log compaction file may hold them all.
  bool compacted;
};

// Whether each line of a log compaction file speaks of something else. Some writers only string the commits together,
// in an order that cannot be told.
bool IsReconciled(std::string_view lines, const Actions& actions, const std::string& root) {
  std::unordered_set<size_t> files;
  std::string key;
  actions.files.ForEach(
      [&](const FileAction& action, const char*) { files.insert(std::hash<std::string>()(KeyOf(root, action, key))); });
  const TableState& state = actions.state;
  const size_t subjects = files.size() + (state.protocol ? 1 : 0) + (state.metadata ? 1 : 0) +
                          state.transactions.size() + state.domains.size();
  return std::cmp_equal(subjects, std::ranges::count(lines, '\n') + (lines.ends_with('\n') ? 0 : 1));
}

class Replayer {
 public:
  Replayer(const LogFolder& folder, Replay start, const LogSurvey& survey)
      : folder_(folder), survey_(survey), replay_(std::move(start)) {}

  DeltaSnapshotPtr To(Version version) {
    const std::string path = folder_.CommitPath(version);
    // Looked at first: if the file is replaced while we read, the result is not mistaken for the new one's.
    const bool listed = survey_.last_info && survey_.last_commit == version;
    const std::optional<FileInfo> anchor = listed ? survey_.last_info : folder_.storage().Stat(path);
    if (!anchor && version != replay_.CheckpointVersion()) ThrowMissing(version);
    replay_.anchor = anchor ? *anchor : folder_.storage().Stat(replay_.checkpoint->path()).value_or(FileInfo{});

    if (version - replay_.version > kMostRecentCommits) ReadRuns(version);
    const CommitPtr newest = replay_.version < version ? ReadCommits(replay_.version + 1, version) : nullptr;
    Define();
    std::optional<Millis> stamp;
    if (anchor && replay_.definition->has_commit_timestamps)
      stamp = newest ? newest->commit_timestamp : ReadStamp(*anchor);
    replay_.timestamp = stamp.value_or(replay_.anchor.modified);
    return std::make_shared<const DeltaSnapshot>(folder_, std::move(replay_));
  }

 private:
  [[noreturn]] void ThrowMissing(Version version) const {
    throw Error(ErrorKind::kCorrupt, "The log's versions are not contiguous: ", folder_.CommitPath(version),
                " is missing, and no checkpoint stands in for it");
  }

  std::string ReadCommitFile(Version version) const {
    std::optional<std::string> lines = folder_.storage().Read(folder_.CommitPath(version), kMaxJsonBytes);
    if (!lines) ThrowMissing(version);
    return std::move(*lines);
  }

  // It is on the first line, so a large commit that a checkpoint stands for need not be read.
  std::optional<Millis> ReadStamp(const FileInfo& commit) const {
    std::string start(std::min<int64_t>(commit.size, kMostRecentCommitBytes), '\0');
    folder_.storage().ReadAt(commit.path, 0, start);
    const size_t line_end = start.find('\n');
    if (line_end != std::string::npos && line_end > 0) {
      if (const auto stamp = ParseCommit(start.substr(0, line_end), commit.path, 0).commit_timestamp) return stamp;
    }
    return ParseCommit(ReadCommitFile(replay_.version), commit.path, 0).commit_timestamp;
  }

  Run RunFrom(Version first, Version target) const {
    const Version block_end = (first + kCompactionInterval - 1) / kCompactionInterval * kCompactionInterval;
    if (!survey_.compactions && folder_.is_remote()) return {first, first, false};
    if (!survey_.compactions) return {first, std::min(block_end, target), first < block_end && block_end <= target};
    const auto next = survey_.compactions->lower_bound(first);
    const bool more = next != survey_.compactions->end();
    if (more && next->first == first && next->second <= target) return {first, next->second, true};
    const Version last = std::min(folder_.is_remote() ? first : block_end, target);
    return {first, more && next->first > first ? std::min(last, next->first - 1) : last, false};
  }

  Actions ReadRun(const Run& run) const {
    Actions actions;
    if (run.compacted) {
      const std::string path = folder_.CompactionPath(run.first, run.last);
      if (const std::optional<std::string> lines = folder_.storage().Read(path, kMaxJsonBytes)) {
        ParseActions(*lines, path, run.last, actions);
        if (IsReconciled(*lines, actions, folder_.root())) return actions;
        actions = Actions();
      }
    }
    for (Version version = run.first; version <= run.last; ++version) {
      ParseActions(ReadCommitFile(version), folder_.CommitPath(version), version, actions);
    }
    return actions;
  }

  void ReadRuns(Version target) {
    while (replay_.version < target) {
      std::vector<Run> runs{RunFrom(replay_.version + 1, target)};
      while (runs.size() < kRunsPerWave && runs.back().last < target)
        runs.push_back(RunFrom(runs.back().last + 1, target));
      std::vector<Actions> results(runs.size());
      folder_.runtime().ParallelFor(
          runs.size(), [&](size_t index) { results[index] = ReadRun(runs[index]); }, folder_.is_remote());
      for (Actions& actions : results) {
        changes_.Apply(actions.state);
        replay_.tail.Append(std::move(actions.files));
      }
      replay_.version = runs.back().last;
    }
  }

  // Keeps them whole as well, and returns the last.
  CommitPtr ReadCommits(Version first, Version last) {
    std::vector<CommitPtr> commits(last - first + 1);
    const auto read = [&](size_t index) {
      const Version version = first + static_cast<Version>(index);
      commits[index] =
          std::make_shared<const Commit>(ParseCommit(ReadCommitFile(version), folder_.CommitPath(version), version));
    };
    if (folder_.is_remote()) {
      folder_.runtime().ParallelFor(commits.size(), read, /*waits=*/true);
    } else {
      for (size_t index = 0; index < commits.size(); ++index) read(index);
    }
    for (const CommitPtr& commit : commits) {
      changes_.Apply(commit->actions.state);
      replay_.tail.Append(commit->actions.files);
      replay_.version = commit->record.version;
      if (commit->actions.files.bytes() <= kMostRecentCommitBytes) replay_.recent.push_back(commit);
      if (replay_.recent.size() > kMostRecentCommits) replay_.recent.erase(replay_.recent.begin());
    }
    return commits.back();
  }

  void Define() {
    if (!changes_.empty()) {
      auto state = std::make_shared<TableState>(*replay_.state);
      state->Apply(changes_);
      replay_.state = std::move(state);
    }
    if (replay_.definition && !changes_.protocol && !changes_.metadata) return;
    const TableState& state = *replay_.state;
    if (state.protocol) state.protocol->CheckReadable(folder_.root());
    if (!state.protocol || !state.metadata) {
      throw Error(ErrorKind::kCorrupt, "The log in ", folder_.path(), " is damaged: up to version ", replay_.version,
                  " it has no ", state.protocol ? "metadata" : "protocol", " action");
    }
    replay_.definition =
        std::make_shared<const Definition>(*state.protocol, *state.metadata, folder_.root(), state.metadata_source);
  }

  const LogFolder& folder_;
  const LogSurvey& survey_;
  Replay replay_;
  // What is not in `replay_.state` yet.
  TableState changes_;
};

}  // namespace

Replay ReplayFrom(const std::shared_ptr<const Checkpoint>& checkpoint) {
  return {.version = checkpoint->version(), .checkpoint = checkpoint, .state = {checkpoint, &checkpoint->state()}};
}

DeltaSnapshotPtr ReplayTo(const LogFolder& folder, Replay start, Version version, const LogSurvey& survey) {
  return Replayer(folder, std::move(start), survey).To(version);
}

}  // namespace lakebed::delta
