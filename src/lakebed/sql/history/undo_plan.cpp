#include "lakebed/sql/history/undo_plan.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/sql/history/commit_range.hpp"
#include "lakebed/sql/history/row_search.hpp"
#include "lakebed/sql/history/undo_cells.hpp"
#include "lakebed/sql/history/value_bounds.hpp"
#include "lakebed/sql/write/fetch_rows.hpp"
#include "lakebed/sql/write/write_query.hpp"

namespace lakebed::sql {
namespace {

constexpr int kShownConflicts = 10;
constexpr const char* kReturningRows = "(FROM undone WHERE kind = 'delete')";

bool HasMergedRowsInSince(const Table& table, const std::string& branch, const Snapshot& base) {
  const SnapshotPtr head = table.Latest(branch);
  const auto commits = head ? table.format->CommitsBetween(&base, *head) : std::nullopt;
  return !commits || std::ranges::any_of(*commits, MayHaveMergedRowsIn);
}

}  // namespace

UndoPlan::UndoPlan(duckdb::ClientContext& context, const UndoRequest& request, bool for_showing)
    : request_(request), query_(std::make_shared<InnerQuery>(context)) {
  RowDifference difference = DifferRows(request.table, request.before.get(), *request.after);
  if (!for_showing && TakeAppendedRows(difference)) return;

  // Rows that only have to come back, unchecked, go straight from their old files into new ones.
  const bool needs_no_check = request.key.empty() && (request.allow_duplicates || request.aftermath.later.empty());
  const bool streams = needs_no_check && difference.added.empty() && !difference.removed.empty();
  if (streams) counts_.inserted = CountOf(difference.removed);
  std::vector<std::string> written_paths;
  written_paths.reserve(difference.added.size());
  for (const FileRows& each : difference.added) written_paths.push_back(each.file.path);
  scan_ = std::make_shared<ChangeScan>(request.table);
  scan_->Add(0, request.before.get(), *request.after, std::move(difference));
  query_->Run(Concat("CREATE TEMP ", streams ? "VIEW" : "TABLE", " undone AS SELECT kind, ", request.shape.Names(),
                     " FROM (", scan_->Sql(request.shape), ")"));
  if (streams) {
    DecideByWholeRows();
    return;
  }
  if (CountRows(*query_, "undone") == 0) {
    throw Error(ErrorKind::kInvalidInput, request.Refusal(), "it changed no rows (",
                request.aftermath.commit.operation.name,
                "), or only columns that have been dropped since. RESTORE takes back any other change.");
  }

  if (request.key.empty()) {
    DecideByWholeRows();
  } else {
    counts_.kept = DecideByCells(*query_, request);
  }
  std::map<std::string, int64_t> totals;
  for (const auto& row : FetchRows(*query_, "SELECT kind, count(*) FROM changes GROUP BY kind")) {
    totals[row[0].ToString()] = row[1].GetValue<int64_t>();
  }
  counts_.inserted = totals["insert"];
  counts_.deleted = totals["delete"];
  counts_.updated = totals["update_postimage"];
  if (counts_.deleted + counts_.updated > 0) FindRowsToDelete(written_paths);
}

// An append whose rows all still lie where it put them is taken back without reading one.
bool UndoPlan::TakeAppendedRows(const RowDifference& difference) {
  if (!difference.removed.empty() || difference.added.empty()) return false;
  std::unordered_map<std::string_view, const FileRows*> appended;
  for (const FileRows& each : difference.added) appended.emplace(each.file.path, &each);
  std::vector<FileRows> found;
  for (DataFile& file : request_.head->Files(FileFilter())) {
    const auto match = appended.find(file.path);
    if (match == appended.end()) continue;
    const RowSet& rows = match->second->rows;
    if (!file.deletes_id.empty() && !(rows & request_.head->DeletedRows(file)).isEmpty()) return false;
    found.push_back({std::move(file), rows});
  }
  if (found.size() != appended.size()) return false;
  to_delete_ = std::move(found);
  counts_.deleted = CountOf(to_delete_);
  return true;
}

void UndoPlan::DecideByWholeRows() {
  const RowShape& shape = request_.shape;
  query_->Run(
      "CREATE TEMP VIEW changes AS SELECT * REPLACE (if(kind = 'insert', 'delete', 'insert') AS kind) FROM undone");
  query_->Run("CREATE TEMP TABLE conflicts AS FROM undone LIMIT 0");
  const auto& later = request_.aftermath.later;
  if (request_.allow_duplicates || later.empty() || CountRows(*query_, kReturningRows) == 0) return;

  if (const auto merge = std::ranges::find_if(later, MayHaveMergedRowsIn); merge != later.end()) {
    suspect_merge_ = merge->version;
  }
  // Commit by commit, because a row that came back and was then updated would be doubled too.
  ChangeScan since(request_.table);
  AddCommits(query_->context(), request_.table, {later.rbegin(), later.rend()}, FeedUse::kIgnore, since);
  const std::string like_ours = Concat("SEMI JOIN ", kReturningRows, " AS u ON ", shape.SameRow("r.", "u."), " WHERE ",
                                       ValueBounds::Of(*query_, kReturningRows, shape, shape.all()).condition);
  query_->Run(Concat("INSERT INTO conflicts SELECT 'duplicate', ", shape.Names(), " FROM ",
                     Materialized(since.Sql(shape, {}, like_ours)), " WHERE kind = 'insert' GROUP BY ",
                     shape.GroupList()));
}

// A row is most likely where the version wrote it, and else in a file that was written since. Elsewhere there can
// only be an equal row that is older.
void UndoPlan::FindRowsToDelete(const std::vector<std::string>& written_paths) {
  std::unordered_map<std::string, int> ranks;
  for (const std::string& path : written_paths) ranks.emplace(path, 0);
  for (DataFile& file : request_.table.format->Compare(request_.after.get(), *request_.head, FileFilter()).after) {
    ranks.emplace(std::move(file.path), 1);
  }
  const auto rank = [&](const DataFile& file) {
    const auto found = ranks.find(file.path);
    return found == ranks.end() ? 2 : found->second;
  };
  const std::string columns = request_.shape.Names();
  to_delete_ = SearchRows(*query_, request_.table, request_.head, request_.shape,
                          "SELECT " + columns + " FROM changes WHERE kind IN ('delete', 'update_preimage')", 3, rank);
  query_->Run("INSERT INTO conflicts SELECT 'conflict', " + columns + " FROM missing_rows");
}

// Empty when there are none of the kind.
std::string UndoPlan::ShowConflicts(const char* kind) const {
  const RowShape& shape = request_.shape;
  const std::string rows = Concat("conflicts WHERE kind = '", kind, "'");
  const int64_t count = CountRows(*query_, rows);
  if (count == 0) return "";
  std::string text;
  for (const auto& row : FetchRows(*query_, Concat("SELECT ", shape.Describe(shape.all()), " FROM ", rows, " ORDER BY ",
                                                   shape.Names(), " LIMIT ", kShownConflicts))) {
    text += "\n  " + row[0].ToString();
  }
  return count > kShownConflicts ? Concat(text, "\n  and ", count - kShownConflicts, " more\n") : text + "\n";
}

void UndoPlan::CheckNoConflicts() const {
  if (!scan_) return;
  if (const std::string rows = ShowConflicts("conflict"); !rows.empty()) {
    throw Error(ErrorKind::kConflict, request_.Refusal(), "these rows that it wrote have changed since:", rows,
                "Nothing was changed. ",
                request_.key.empty() ? "Add KEY (columns) to undo cell by cell"
                                     : "Add ON CONFLICT KEEP CURRENT after the KEY to leave those as they are",
                ", or undo the later commits first.");
  }
  constexpr const char* kRemedy =
      "Nothing was changed. Add KEY (columns) to bring back only the rows that are missing, or ALLOW DUPLICATES to "
      "bring back all.";
  if (const std::string rows = ShowConflicts("duplicate"); !rows.empty()) {
    throw Error(ErrorKind::kConflict, request_.Refusal(), "a later commit added these rows, which it removed:", rows,
                kRemedy);
  }
  if (suspect_merge_) {
    throw Error(ErrorKind::kConflict, request_.Refusal(), "the MERGE of version ", *suspect_merge_,
                " inserted rows since, which may stand for those that it removed. ", kRemedy);
  }
}

void UndoPlan::Show(const InnerQuery::ChunkVisitor& visit) const {
  const RowShape& shape = request_.shape;
  const auto show = [&](const char* kind, const char* rows) {
    query_->Run(Concat("SELECT ", shape.Names(), ", ", kind, " AS kind FROM ", rows, " ORDER BY ",
                       shape.Names(request_.key.empty() ? shape.all() : request_.key), ", kind DESC"),
                visit);
  };
  show("kind", "changes");
  show("kind", "conflicts");
  if (suspect_merge_) show("'possible_duplicate'", kReturningRows);
}

// The transaction itself sees to it that the rows which it deletes are still there.
void UndoPlan::RecordReads(Transaction& transaction) const {
  const RowShape& shape = request_.shape;
  const bool has_key = !request_.key.empty();
  if (!scan_ || (!has_key && counts_.inserted == 0)) return;
  const std::string watched = has_key ? "undone" : kReturningRows;
  const std::string same = has_key ? RowShape::SameKey(request_.key, "r.", "u.") : shape.SameRow("r.", "u.");
  const Table& table = transaction.table();
  const auto touches_watched = [&table, query = query_, scan = scan_, shape, watched, same](const ViewPtr& rows) {
    const auto source = std::make_shared<ScanSource>(table.runtime, table.name, rows);
    return CountRows(*query, Concat("(", ShapedSql(ScanSql(source), rows->metadata().schema, shape),
                                    ") AS r SEMI JOIN ", watched, " AS u ON ", same)) > 0;
  };
  transaction.RecordRead({Predicate(), touches_watched});
  if (has_key || request_.allow_duplicates) return;
  transaction.RecordRead({Predicate(), [&table, branch = transaction.branch(), base = request_.head](const ViewPtr&) {
                            return HasMergedRowsInSince(table, branch, *base);
                          }});
}

void UndoPlan::ApplyTo(Transaction& transaction) const {
  RecordReads(transaction);
  const std::string inserted =
      "SELECT " + request_.shape.UserNames() + " FROM changes WHERE kind IN ('insert', 'update_postimage')";
  ChangeRows(*query_, transaction, to_delete_, counts_.inserted + counts_.updated == 0 ? "" : inserted);
}

}  // namespace lakebed::sql
