#include "lakebed/delta/inventory.hpp"

#include <algorithm>
#include <utility>

#include "lakebed/delta/deletion_vector.hpp"
#include "lakebed/delta/history.hpp"
#include "lakebed/delta/log_trimmer.hpp"
#include "lakebed/delta/paths.hpp"
#include "lakebed/delta/stats_reader.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/table/horizon.hpp"

namespace lakebed::delta {
namespace {

constexpr Version kInventoryWave = 2048;
constexpr size_t kLocalReadsPerTask = 32;

struct CommitOrDamage {
  std::optional<Commit> commit;
  std::string damage;
};

// From the store, also where the snapshot has them in memory.
std::vector<CommitOrDamage> ReadStoredCommits(const LogFolder& folder, Version first, Version last) {
  std::vector<CommitOrDamage> commits(last - first + 1);
  const size_t per_task = folder.is_remote() ? 1 : kLocalReadsPerTask;
  const auto read = [&](size_t task) {
    for (size_t i = task * per_task; i < std::min(commits.size(), (task + 1) * per_task); ++i) {
      const Version version = first + static_cast<Version>(i);
      const std::string path = folder.CommitPath(version);
      try {
        const std::optional<std::string> lines = folder.storage().Read(path, kMaxJsonBytes);
        if (!lines) throw Error(ErrorKind::kCorrupt, "The commit ", path, " is missing");
        commits[i].commit = ParseCommit(*lines, path, version);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kCorrupt) throw;
        commits[i].damage = error.message();
      }
    }
  };
  folder.runtime().ParallelFor((commits.size() + per_task - 1) / per_task, read, folder.is_remote());
  return commits;
}

class DeltaInventory : public Inventory {
 public:
  DeltaInventory(Log& log, const InventoryRequest& request)
      : log_(log),
        folder_(log.folder()),
        survey_(folder_.List(0)),
        head_(request.with_checks ? Log(folder_).ExistingHead() : log.ExistingHead()),
        trimmer_(*head_),
        stats_(head_->metadata(), {}),
        with_checks_(request.with_checks) {
    if (!request.unwanted.empty()) {
      throw Error(ErrorKind::kUnsupported, "A Delta table's versions expire oldest first. Leave snapshot_ids out.");
    }
    head = head_;
    expires_by_files = true;
    const Version last = head_->ordinal();
    const Version first = std::min(survey_.first_commit.value_or(last + 1), last + 1);
    if (survey_.Newest() > last) {
      const std::string path = folder_.CommitPath(last + 1);
      problems.push_back({path, "The commit " + path + " is missing, and later ones are there", {kAlways, last, last}});
    }
    NoteLog(first, request);
    if (with_checks_) AddLogChecks(first);
  }

  LogCut CutLog(int64_t floor, bool has_readers, Millis) override { return trimmer_.Cut(floor, has_readers); }

  std::optional<Maintenance> GiveUp(std::span<const KnownVersion> expiring) override {
    const Version oldest_kept = expiring.empty() ? horizon_ : expiring.back().version + 1;
    if (oldest_kept > 0) GiveUpBefore(*head_, oldest_kept);
    return std::nullopt;
  }

  void VisitNewlyNeeded(std::span<const KnownVersion>, const std::function<void(const std::string&)>& visit) override {
    const auto refuse = [&] {
      throw Error(ErrorKind::kConflict, "The table at ", folder_.root(),
                  " was dropped or cleaned up by someone else during its clean-up. No file was deleted.");
    };
    const DeltaSnapshotPtr newest = log_.Latest();
    if (!newest || newest->metadata().id != head_->metadata().id || newest->ordinal() < head_->ordinal()) refuse();
    const auto visit_action = [&](const FileAction& action, const char*) {
      visit(PathOfUri(folder_.root(), action.uri));
      if (const auto path = action.vector ? VectorPath(folder_.root(), action.vector) : std::nullopt) visit(*path);
    };
    for (const CommitPtr& commit : newest->ReadCommits(head_->ordinal() + 1, newest->ordinal())) {
      if (!commit) refuse();
      commit->actions.files.ForEach(visit_action);
      commit->actions.change_files.ForEach(visit_action);
    }
  }

 private:
  // Newest first, so that each version's successor is known.
  void NoteLog(Version first, const InventoryRequest& request) {
    const Version last = head_->ordinal();
    horizon_ = std::min(last, ReadHorizon(folder_.storage(), folder_.root(), head_->metadata().id));
    const auto start = survey_.checkpoints.lower_bound(first - 1);
    const Version oldest = std::max(horizon_, first == 0                           ? 0
                                              : start == survey_.checkpoints.end() ? last
                                                                                   : start->first);
    const Version always_from = last + 1 - request.keep_last.value_or(1);

    head_->VisitAdds(Order::kLog, [&](std::span<const FileAction> actions, BatchPosition) {
      for (const FileAction& action : actions) NoteAction(action, FileKind::kData, {kAlways, last, last});
    });
    versions.push_back({last, last, kAlways});
    CommitClock clock(*head_);
    Millis time = kAlways - 1;
    for (Version end = last; end >= first; end -= kInventoryWave) {
      request.progress(static_cast<double>(last - end) / static_cast<double>(last - first + 1));
      const std::vector<CommitOrDamage> wave =
          ReadStoredCommits(folder_, std::max(first, end - kInventoryWave + 1), end);
      Version version = end;
      for (auto read = wave.rbegin(); read != wave.rend(); ++read, --version) {
        // A power cut can undo some of a clean-up's deletions and not others.
        if (!read->commit && version < horizon_) {
          first = version + 1;
          break;
        }
        if (read->commit) time = std::min(time, clock.Of(version, read->commit->commit_timestamp));
        const Need before{version > always_from ? kAlways : time, version - 1, version - 1};
        if (version > oldest) versions.push_back({version - 1, version - 1, before.until});
        if (read->commit) {
          NoteCommit(*read->commit, before);
        } else {
          problems.push_back({folder_.CommitPath(version), read->damage, {before.until, version, version}});
        }
      }
    }
    if (versions.back().version > oldest) versions.push_back({oldest, oldest, time});
    std::ranges::reverse(versions);
    NoteTombstones(first);
    complete_from = first == 0 ? kEveryVersion : first - 1;
  }

  // `before` stands for the version that the commit replaced.
  void NoteCommit(const Commit& commit, const Need& before) {
    commit.actions.files.ForEach([&](const FileAction& action, const char*) {
      if (action.removes) {
        NoteAction(action, FileKind::kData, {Later(before.until, action.time), before.first, before.last});
      } else {
        NoteAction(action, FileKind::kData, {.first = commit.record.version});
      }
    });
    commit.actions.change_files.ForEach(
        [&](const FileAction& action, const char*) { NoteAction(action, FileKind::kChanges, before); });
  }

  // Files outlive their commits where the log is kept less long.
  void NoteTombstones(Version first) {
    if (first == 0) return;
    const Version before = first - 1;
    head_->VisitRemoves([&](std::span<const FileAction> actions, BatchPosition) {
      for (const FileAction& action : actions) {
        NoteAction(action, FileKind::kData, {Later(kNever, action.time), before, before});
      }
    });
  }

  // A removal's own time is what other engines go by.
  static Millis Later(Millis until, Millis removed) { return std::max(until, std::min(removed, kAlways - 1)); }

  void NoteAction(const FileAction& action, FileKind kind, const Need& need) {
    NeededFile& file = Note(PathOfUri(folder_.root(), action.uri), kind, need);
    file.holds_rows = true;
    if (!action.removes) file.size = action.size;
    if (with_checks_ && !action.removes) {
      stats_.Read(action.stats, counted_);
      file.rows = counted_.row_count.value_or(file.rows);
    }
    const std::optional<std::string> path = action.vector ? VectorPath(folder_.root(), action.vector) : std::nullopt;
    if (!path) return;
    Note(*path, FileKind::kPositionDeletes, need);
    if (!with_checks_ || need.until == kNever) return;
    const auto read = [this, owned = OwnedAction(action)] {
      ReadVector(folder_.storage(), folder_.root(), owned.action().vector);
    };
    checks.push_back({*path, need, read});
  }

  void AddLogChecks(Version first) {
    const auto need = [](Version version) { return Need{kAlways, version, version}; };
    const auto add = [&](const std::string& path, Version version, std::function<void()> run) {
      if (version >= versions.front().version) checks.push_back({path, need(version), std::move(run)});
    };
    std::map<Version, CheckpointFiles> checkpoints = survey_.checkpoints;
    if (const std::optional<CheckpointFiles> hinted = folder_.ReadHint()) checkpoints.emplace(hinted->version, *hinted);
    for (auto each = checkpoints.begin(); each != checkpoints.end(); ++each) {
      const Version last_served = std::next(each) == checkpoints.end() ? head_->ordinal() : std::next(each)->first - 1;
      add(each->second.parts.front().path, last_served,
          [this, files = each->second] { Checkpoint(folder_, files).ReadWhole(); });
    }
    for (const auto& [from, to] : *survey_.compactions) {
      const std::string path = folder_.CompactionPath(from, to);
      add(path, to, [this, path] {
        Actions actions;
        if (const auto lines = folder_.storage().Read(path, kMaxJsonBytes)) ParseActions(*lines, path, 0, actions);
      });
    }
    // A clean-up leaves a log that starts at a checkpoint, and only once its start has expired.
    const Version start = survey_.checkpoints.empty() ? first : survey_.checkpoints.begin()->first;
    const Millis cutoff = folder_.runtime().Now() - LogRetentionOf(head_->metadata()).value_or(0);
    if (first > horizon_ && start > first && problems.empty() && TimeOf(*head_, first) > cutoff) {
      const std::string path = folder_.CommitPath(first - 1);
      problems.push_back({path, "The commit " + path + " is missing", need(start - 1)});
    }
  }

  Log& log_;
  const LogFolder& folder_;
  // From before the head was read, so that it shows no later commit unless one is missing in between.
  const LogSurvey survey_;
  const DeltaSnapshotPtr head_;
  LogTrimmer trimmer_;
  StatsReader stats_;
  DataFile counted_;
  const bool with_checks_;
  Version horizon_ = 0;
};

}  // namespace

std::unique_ptr<Inventory> TakeInventory(Log& log, const InventoryRequest& request) {
  return std::make_unique<DeltaInventory>(log, request);
}

}  // namespace lakebed::delta
