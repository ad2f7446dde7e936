#include "lakebed/delta/snapshot.hpp"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <map>

#include "lakebed/delta/deletion_vector.hpp"
#include "lakebed/delta/file_lister.hpp"
#include "lakebed/delta/replay.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/sums.hpp"

namespace lakebed::delta {
namespace {

void AddTotals(const TableTotals& more, TableTotals& totals) {
  totals.files += more.files;
  totals.bytes = WrappingSum(totals.bytes, more.bytes);
  totals.rows = totals.rows && more.rows ? std::optional(WrappingSum(*totals.rows, *more.rows)) : std::nullopt;
}

}  // namespace

std::optional<int64_t> DeltaSnapshot::LastBatch(const std::string& app_id) const {
  const auto found = state().transactions.find(app_id);
  if (found == state().transactions.end() || found->second.version == kNoBatch) return std::nullopt;
  return found->second.version;
}

const TailIndex& DeltaSnapshot::tail_index() const {
  const std::lock_guard lock(mutex_);
  if (!tail_index_) tail_index_ = std::make_unique<const TailIndex>(folder_.runtime(), folder_.root(), replay_.tail);
  return *tail_index_;
}

BatchVisitor DeltaSnapshot::WithoutOverridden(const BatchVisitor& visit) const {
  return [&visit, &index = tail_index()](std::span<const FileAction> actions, BatchPosition position) {
    std::string key;
    const auto overridden = [&](const FileAction& action) { return index.Overrides(action, key); };
    const auto first = std::ranges::find_if(actions, overridden);
    if (first == actions.end()) return visit(actions, position);
    std::vector<FileAction> rest(actions.begin(), first);
    std::remove_copy_if(first + 1, actions.end(), std::back_inserter(rest), overridden);
    if (!rest.empty()) visit(rest, position);
  };
}

void DeltaSnapshot::VisitAdds(Order order, const BatchVisitor& visit) const { Visit(/*removes=*/false, order, visit); }

void DeltaSnapshot::VisitRemoves(const BatchVisitor& visit) const { Visit(/*removes=*/true, Order::kLog, visit); }

void DeltaSnapshot::Visit(bool removes, Order order, const BatchVisitor& visit) const {
  if (const std::shared_ptr<const Checkpoint>& checkpoint = replay_.checkpoint) {
    std::atomic<bool> has_visited = false;
    const BatchVisitor noting = [&](std::span<const FileAction> actions, BatchPosition position) {
      has_visited = true;
      visit(actions, position);
    };
    try {
      removes ? checkpoint->VisitRemoves(WithoutOverridden(noting))
              : checkpoint->VisitAdds(order, WithoutOverridden(noting));
    } catch (const Error& error) {
      const auto rebuilt = error.kind() == ErrorKind::kCorrupt && !has_visited ? FromLaterCheckpoint() : nullptr;
      if (!rebuilt) throw;
      return rebuilt->Visit(removes, order, visit);
    }
  }
  tail_index().Visit(removes, order, visit);
}

// A snapshot that was kept for long may rest on a checkpoint that a clean-up has taken since.
std::shared_ptr<const DeltaSnapshot> DeltaSnapshot::FromLaterCheckpoint() const {
  const LogSurvey survey = folder_.List(replay_.CheckpointVersion() + 1);
  const CheckpointFiles* later = survey.CheckpointFor(replay_.version);
  if (later == nullptr) return nullptr;
  DeltaSnapshotPtr rebuilt =
      ReplayTo(folder_, ReplayFrom(std::make_shared<const Checkpoint>(folder_, *later)), replay_.version, survey);
  return rebuilt->metadata().id == metadata().id ? rebuilt : nullptr;
}

FileSet DeltaSnapshot::Files(const FileFilter& filter) const {
  std::mutex mutex;
  std::map<BatchPosition, FileSet> batches;
  size_t count = 0;
  VisitAdds(Order::kAny, [&](std::span<const FileAction> actions, BatchPosition position) {
    FileLister lister(folder_.root(), definition(), filter);
    FileSet files;
    for (const FileAction& action : actions) lister.List(action, files);
    const std::lock_guard lock(mutex);
    count += files.size();
    batches.emplace(position, std::move(files));
  });
  FileSet files;
  files.reserve(count);
  for (; !batches.empty(); batches.erase(batches.begin())) {
    std::ranges::move(batches.begin()->second, std::back_inserter(files));
  }
  return files;
}

RowSet DeltaSnapshot::DeletedRows(const DataFile& file) const {
  const std::optional<FileAction> action = OwnedAction::Of(file);
  if (file.deletes_id.empty() || !action || !action->vector) return {};
  return ReadVector(folder_.storage(), folder_.root(), action->vector);
}

TableTotals DeltaSnapshot::Totals() const {
  if (const std::lock_guard lock(mutex_); totals_) return *totals_;
  TableTotals totals{.rows = 0};
  VisitAdds(Order::kAny, [&](std::span<const FileAction> actions, BatchPosition) {
    StatsReader stats(metadata(), {});
    DataFile file;
    TableTotals batch{.rows = 0};
    for (const FileAction& action : actions) {
      stats.Read(action.stats, file);
      file.deleted_count = std::max<int64_t>(0, action.vector.cardinality);
      AddTotals({1, action.size, file.LiveRows() >= 0 ? file.LiveRows() : std::nullopt}, batch);
    }
    const std::lock_guard lock(mutex_);
    AddTotals(batch, totals);
  });
  const std::lock_guard lock(mutex_);
  return totals_.emplace(totals);
}

CommitPtr DeltaSnapshot::ReadCommit(Version version) const {
  for (const CommitPtr& commit : replay_.recent) {
    if (commit->record.version == version) return commit;
  }
  const std::string path = folder_.CommitPath(version);
  const std::optional<std::string> lines = folder_.storage().Read(path, kMaxJsonBytes);
  return lines ? std::make_shared<const Commit>(ParseCommit(*lines, path, version)) : nullptr;
}

void DeltaSnapshot::ReadCommits(Version first, Version last, const std::function<void(size_t, CommitPtr)>& take) const {
  const size_t count = last - first + 1;
  const size_t per_task = folder_.is_remote() ? 1 : 32;
  const auto read = [&](size_t task) {
    for (size_t i = task * per_task; i < std::min(count, (task + 1) * per_task); ++i) {
      take(i, ReadCommit(first + static_cast<Version>(i)));
    }
  };
  folder_.runtime().ParallelFor((count + per_task - 1) / per_task, read, folder_.is_remote());
}

std::vector<CommitPtr> DeltaSnapshot::ReadCommits(Version first, Version last) const {
  std::vector<CommitPtr> commits(last - first + 1);
  ReadCommits(first, last, [&](size_t index, CommitPtr commit) { commits[index] = std::move(commit); });
  return commits;
}

}  // namespace lakebed::delta
