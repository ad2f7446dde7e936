// table_timeline: what each commit did to the number of rows.

#include <algorithm>
#include <memory>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lakebed/model/changed_rows.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/sql/history/commit_stream.hpp"
#include "lakebed/sql/history/history.hpp"
#include "lakebed/table/row_difference.hpp"

namespace lakebed::sql {
namespace {

// Opening a version costs a hundred times as much as reading its record, so a long history opens only so many.
constexpr int kMostOpenedVersions = 1000;

// Words a history that arrives newest first. It counts the head's rows, and works back through what each commit
// reports. Where one reports too little, it looks at the files.
class Timeline {
 public:
  Timeline(duckdb::ClientContext& context, std::shared_ptr<OpenTable> table)
      : context_(context), table_(std::move(table)) {}

  std::vector<Value> RowOf(const CommitRecord& commit) {
    std::optional<RowEffect> effect = ReportedEffect(commit);
    if (!effect) effect = IfReadable([&] { return EffectOnFiles(commit); });
    const auto known = row_counts_.extract(commit.version);
    const std::optional<int64_t> rows = known ? known.mapped() : IfReadable([&] { return RowsAt(commit.version); });
    if (int64_t before = 0; effect && commit.previous && rows >= effect->inserted &&
                            !__builtin_add_overflow(*rows - effect->inserted, effect->deleted, &before)) {
      row_counts_.emplace(*commit.previous, before);
    }
    const bool leads_to_head = !leading_ || *leading_ == commit.version;
    if (leads_to_head) leading_ = commit.previous.value_or(commit.version);

    const auto part = [&](int64_t RowEffect::* count) {
      return IntegerValue(effect ? std::optional(*effect.*count) : std::nullopt);
    };
    const Operation& operation = commit.operation;
    return {Value::BIGINT(commit.version),
            IntegerValue(commit.previous),
            TimeValue(commit.timestamp),
            TextOrNull(operation.name),
            part(&RowEffect::inserted),
            part(&RowEffect::updated),
            part(&RowEffect::deleted),
            IntegerValue(rows),
            Value::BOOLEAN(!leads_to_head),
            TextOrNull(operation.user),
            TextOrNull(operation.message),
            TextOrNull(commit.engine),
            Value(JsonWriter().StringMap(operation.parameters).Take())};
  }

 private:
  // Nothing once a clean-up has taken what `read` needs, or too many versions were opened.
  template <typename Read>
  auto IfReadable(const Read& read) -> std::optional<decltype(read())> {
    if (opened_++ >= kMostOpenedVersions) return std::nullopt;
    context_.InterruptCheck();
    try {
      return read();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kVersionNotFound && error.kind() != ErrorKind::kCorrupt) throw;
      return std::nullopt;
    }
  }

  SnapshotPtr Open(Version version) const {
    const SnapshotPtr& head = table_->transaction().base();
    return head->version() == version ? head : table_->format().AtVersion(version);
  }

  int64_t RowsAt(Version version) const {
    const SnapshotPtr snapshot = Open(version);
    const std::optional<int64_t> rows = snapshot->Totals().rows;
    return rows ? *rows : CountOf(DifferRows(table_->table(), nullptr, *snapshot).added);
  }

  // Files do not tell an updated row from one that was replaced or copied.
  RowEffect EffectOnFiles(const CommitRecord& commit) const {
    const SnapshotPtr before = commit.previous ? Open(*commit.previous) : nullptr;
    const RowDifference difference = DifferRows(table_->table(), before.get(), *Open(commit.version));
    const int64_t added = CountOf(difference.added);
    const int64_t removed = CountOf(difference.removed);
    const int64_t rewritten = std::min(added, removed);
    return {added - rewritten, rewritten, removed - rewritten};
  }

  duckdb::ClientContext& context_;
  std::shared_ptr<OpenTable> table_;
  // Of versions that are yet to come.
  std::unordered_map<Version, int64_t> row_counts_;
  // The next version that the head was built on.
  std::optional<Version> leading_;
  int64_t opened_ = 0;
};

NextRows StreamTimeline(duckdb::ClientContext& context, const Arguments& arguments) {
  const auto table = OpenTable::ResolveText(context, arguments.Text("table"));
  const auto timeline = std::make_shared<Timeline>(context, table);
  return StreamCommits(*table, arguments.Integer("commits"), [timeline](Commits commits, duckdb::DataChunk& rows) {
    for (const CommitRecord& commit : commits) AppendRow(rows, timeline->RowOf(commit));
  });
}

}  // namespace

void RegisterTimeline(duckdb::ExtensionLoader& loader) {
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType number = LogicalType::BIGINT;
  RegisterCommand(loader, {.name = "table_timeline",
                           .parameters = {{"table", text, true}, {"commits", number}},
                           .columns = {{"version", number},
                                       {"previous_version", number},
                                       {"timestamp", LogicalType::TIMESTAMP_TZ},
                                       {"operation", text},
                                       {"rows_inserted", number},
                                       {"rows_updated", number},
                                       {"rows_deleted", number},
                                       {"row_count", number},
                                       {"is_rolled_back", LogicalType::BOOLEAN},
                                       {"user_name", text},
                                       {"message", text},
                                       {"engine", text},
                                       {"parameters", text}},
                           .stream = StreamTimeline});
}

}  // namespace lakebed::sql
