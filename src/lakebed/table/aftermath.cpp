#include "lakebed/table/aftermath.hpp"

#include <charconv>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/table/operations.hpp"

namespace lakebed {
namespace {

std::string ParameterOf(const CommitRecord& commit, const char* name) {
  const auto parameter = commit.operation.parameters.find(name);
  return parameter == commit.operation.parameters.end() ? "" : parameter->second;
}

// The version that the commit undid or restored, if its first statement was that operation and says so.
std::optional<Version> VersionNamedBy(const CommitRecord& commit, const char* operation) {
  const bool is_joined = commit.operation.name == kTransactionOperation;
  if (!(is_joined ? ParameterOf(commit, "operations") : commit.operation.name).starts_with(operation)) {
    return std::nullopt;
  }
  const std::string text = ParameterOf(commit, kVersionParameter);
  Version version = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), version);
  return parsed.ec == std::errc() ? std::optional(version) : std::nullopt;
}

std::optional<int64_t> MetricOf(const CommitRecord& commit, const char* name) {
  const auto metric = commit.operation.metrics.find(name);
  return metric == commit.operation.metrics.end() ? std::nullopt : std::optional(metric->second);
}

// Follows the states that the head was built on, from a history that arrives newest first.
class EffectWalk {
 public:
  EffectWalk(const Table& table, std::optional<Version> head, Version wanted)
      : table_(table), wanted_(wanted), next_(head) {}

  // Returns whether it needs more.
  bool Visit(CommitRecord commit) {
    if (commit.version == wanted_) {
      CheckInEffect();
      found_ = std::move(commit);
      return false;
    }
    if (commit.version != next_) return true;
    next_ = commit.previous;
    if (const auto undo = undos_.find(commit.version); undo != undos_.end() && undo->second.whole) {
      cancelled_.insert(undo->second.version);
    } else if (const auto restored = VersionNamedBy(commit, kRestoreOperation)) {
      next_ = restored;
      last_restore_ = commit.version;
    } else {
      if (const auto undone = VersionNamedBy(commit, kUndoOperation)) {
        const bool whole = commit.operation.name == kUndoOperation && MetricOf(commit, kKeptRowsMetric) == 0;
        undos_.emplace(*undone, Undo{commit.version, whole});
      }
      if (commit.changes_rows) later_.push_back(std::move(commit));
    }
    return true;
  }

  Aftermath Finish() {
    if (!found_) {
      table_.format->AtVersion(wanted_);  // Names the range, if the version does not exist.
      throw Error(ErrorKind::kVersionNotFound, "Version ", wanted_, " is not in the history of ", table_.name,
                  ". DESCRIBE HISTORY lists the versions that are.");
    }
    std::erase_if(later_, [&](const CommitRecord& commit) { return cancelled_.contains(commit.version); });
    return {std::move(*found_), std::move(later_)};
  }

 private:
  struct Undo {
    Version version;
    // It took back all that the commit did, and did nothing else.
    bool whole;
  };

  void CheckInEffect() const {
    if (const auto undo = undos_.find(wanted_); undo != undos_.end()) {
      throw Error(ErrorKind::kInvalidInput, "Version ", wanted_, " of ", table_.name, " is already undone, by version ",
                  undo->second.version, ". To bring its change back, undo that version.");
    }
    if (next_ == wanted_) return;
    if (last_restore_) {
      throw Error(ErrorKind::kInvalidInput, "Version ", wanted_, " of ", table_.name, " is already undone: version ",
                  *last_restore_, " restored the table to a state without it.");
    }
    throw Error(ErrorKind::kInvalidInput, "Version ", wanted_, " of ", table_.name,
                " does not lead to the current version: it is already undone by a rollback, or a version after it has "
                "expired.");
  }

  const Table& table_;
  Version wanted_;
  std::optional<Version> next_;
  std::optional<Version> last_restore_;
  // By the version that each undid.
  std::unordered_map<Version, Undo> undos_;
  std::unordered_set<Version> cancelled_;
  std::vector<CommitRecord> later_;
  std::optional<CommitRecord> found_;
};

}  // namespace

Aftermath TraceCommit(const Table& table, const Snapshot& head, Version version) {
  EffectWalk walk(table, head.version(), version);
  table.format->VisitHistory(head, [&](CommitRecord commit) { return walk.Visit(std::move(commit)); });
  return walk.Finish();
}

bool MayHaveMergedRowsIn(const CommitRecord& commit) {
  if (const auto inserted = MetricOf(commit, "numTargetRowsInserted")) return *inserted > 0;
  return commit.operation.name == "MERGE";
}

}  // namespace lakebed
