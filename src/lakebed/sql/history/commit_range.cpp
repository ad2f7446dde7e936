#include "lakebed/sql/history/commit_range.hpp"

#include <algorithm>
#include <functional>
#include <string>
#include <unordered_map>
#include <utility>

#include "lakebed/model/error.hpp"

namespace lakebed::sql {
namespace {

// Spark reads no changes from such a commit, though it may have copied rows.
bool IsMergeOfNothing(const CommitRecord& commit) {
  return commit.operation.name == "MERGE" && commit.changed_rows == 0;
}

// What one commit changed: its change files if it has any that are wanted, and otherwise its rows.
struct CommitChanges {
  SnapshotPtr from;
  SnapshotPtr to;
  FileSet feed_files;
  RowDifference rows;
  ChangeScan::Copies copies = ChangeScan::Copies::kCancel;

  void AddTo(ChangeScan& scan, size_t step) && {
    if (!feed_files.empty()) scan.AddChangeFeed(step, *to, std::move(feed_files));
    scan.Add(step, from.get(), *to, std::move(rows), copies);
  }
};

// Reads consecutive commits, opening each snapshot once.
class CommitReader {
 public:
  CommitReader(const Table& table, FeedUse feed) : table_(table), feed_(feed) {}

  CommitChanges Read(const CommitRecord& commit) {
    CommitChanges changes;
    const SnapshotPtr last = std::exchange(last_, table_.format->AtVersion(commit.version));
    changes.to = last_;
    if (feed_ == FeedUse::kRead && changes.to->metadata().rules.change_feed) {
      changes.feed_files = table_.format->ChangeFiles(*changes.to);
      if (!changes.feed_files.empty()) return changes;
      if (!IsMergeOfNothing(commit)) changes.copies = ChangeScan::Copies::kKeep;
    }
    if (commit.previous) {
      changes.from = last && last->version() == commit.previous ? last : table_.format->AtVersion(*commit.previous);
    }
    changes.rows = DifferRows(table_, changes.from.get(), *changes.to);
    return changes;
  }

 private:
  const Table& table_;
  FeedUse feed_;
  SnapshotPtr last_;
};

// Asks the store once for each file.
class FilePresence {
 public:
  explicit FilePresence(const Table& table) : table_(table) {}

  bool HasAll(const CommitChanges& changes) {
    std::vector<const Known::value_type*> needed;
    std::vector<Known::value_type*> unknown;
    const auto need = [&](const DataFile& file) {
      const auto [entry, is_new] = known_.try_emplace(file.path, false);
      needed.push_back(&*entry);
      if (is_new) unknown.push_back(&*entry);
    };
    for (const DataFile& file : changes.feed_files) need(file);
    for (const FileRows& each : changes.rows.removed) need(each.file);
    for (const FileRows& each : changes.rows.added) need(each.file);
    Storage& storage = table_.runtime.storage();
    const auto look = [&](size_t i) { unknown[i]->second = storage.Stat(unknown[i]->first).has_value(); };
    table_.runtime.ParallelFor(unknown.size(), look, storage.IsRemote(table_.format->root()));
    return std::ranges::all_of(needed, [](const auto* entry) { return entry->second; });
  }

 private:
  using Known = std::unordered_map<std::string, bool>;

  const Table& table_;
  Known known_;
};

// Goes back from `last` for as long as `wants_earlier` says so of the commit that it has reached.
std::vector<CommitRecord> CommitsLeadingTo(const Table& table, const Snapshot& head, Version last,
                                           const std::function<bool(const CommitRecord&)>& wants_earlier) {
  std::vector<CommitRecord> commits;
  table.format->VisitHistory(head, [&](CommitRecord commit) {
    if (commit.version != (commits.empty() ? last : commits.back().previous)) return true;
    return wants_earlier(commits.emplace_back(std::move(commit)));
  });
  if (commits.empty()) {
    throw Error(ErrorKind::kVersionNotFound, "Version ", last, " is not in the history of ", table.name,
                ". For a branch, name the table as t.branch_name; table_diff compares any two versions.");
  }
  std::ranges::reverse(commits);
  return commits;
}

}  // namespace

std::vector<CommitRecord> CommitRange(const Table& table, const Snapshot& head, Version first, Version last) {
  auto commits = CommitsLeadingTo(table, head, last, [&](const auto& commit) { return commit.version != first; });
  if (commits.front().version != first) {
    throw Error(
        ErrorKind::kInvalidInput, "Version ", first, " of ", table.name, " does not lead to version ", last,
        ". Give the earlier one first; table_diff compares any two, also across a rollback or an expired version.");
  }
  return commits;
}

std::vector<CommitRecord> CommitsSince(const Table& table, const Snapshot& head, Millis start, Version last) {
  auto commits = CommitsLeadingTo(table, head, last, [&](const auto& commit) { return commit.timestamp >= start; });
  if (commits.front().timestamp < start) commits.erase(commits.begin());
  return commits;
}

void AddCommits(duckdb::ClientContext& context, const Table& table, const std::vector<CommitRecord>& commits,
                FeedUse feed, ChangeScan& scan) {
  CommitReader reader(table, feed);
  for (size_t step = 0; step < commits.size(); ++step) {
    context.InterruptCheck();
    if (commits[step].changes_rows) reader.Read(commits[step]).AddTo(scan, step);
  }
}

void AddReadableCommits(duckdb::ClientContext& context, const Table& table, const std::vector<CommitRecord>& commits,
                        FeedUse feed, ChangeScan& scan) {
  CommitReader reader(table, feed);
  FilePresence presence(table);
  for (size_t step = 0; step < commits.size(); ++step) {
    context.InterruptCheck();
    if (!commits[step].changes_rows) continue;
    try {
      CommitChanges changes = reader.Read(commits[step]);
      if (presence.HasAll(changes)) std::move(changes).AddTo(scan, step);
    } catch (const Error& error) {
      // A file of deleted rows that a clean-up took counts as damage to whoever reads it.
      if (error.kind() != ErrorKind::kVersionNotFound && error.kind() != ErrorKind::kCorrupt) throw;
    }
  }
}

}  // namespace lakebed::sql
