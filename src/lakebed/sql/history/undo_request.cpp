#include "lakebed/sql/history/undo_request.hpp"

#include <algorithm>
#include <utility>

#include "lakebed/model/error.hpp"

namespace lakebed::sql {
namespace {

ColumnSet KeyOf(const RowShape& shape, const Schema& schema, const UndoOptions& options) {
  if (!options.key.empty() || options.allow_duplicates) return shape.Resolve(options.key);
  ColumnSet key;
  for (const FieldId id : schema.identifier_fields) {
    const auto column = schema.IndexOf(id);
    if (!column) return {};  // A key is made of whole columns, and this is part of one.
    key.push_back(*column);
  }
  return key;
}

std::string RestoreAdvice(const UndoRequest& request) {
  return Concat("To go back to before it, and drop what came later, use RESTORE TABLE ", request.table.name,
                " TO VERSION AS OF ", *request.before->version(), ".");
}

void CheckChangesOnlyRows(const UndoRequest& request) {
  const CommitRecord& commit = request.aftermath.commit;
  if (commit.sets_metadata && !request.before) {
    throw Error(ErrorKind::kUnsupported, request.Refusal(),
                "it created the table. Use DELETE or DROP TABLE; RESTORE goes back to any other version.");
  }
  if (commit.sets_metadata && !SameShape(request.before->metadata().schema, request.after->metadata().schema)) {
    throw Error(ErrorKind::kUnsupported, request.Refusal(),
                "it changed the table's schema, and UNDO takes back only rows. ", RestoreAdvice(request));
  }
  if (!commit.changes_rows) {
    throw Error(ErrorKind::kInvalidInput, request.Refusal(), "it changed no rows (", commit.operation.name,
                "). RESTORE takes back a change of constraints or properties.");
  }
}

void CheckRowsStillFit(duckdb::ClientContext& context, const UndoRequest& request) {
  const auto replaces = [](const CommitRecord& commit) {
    return commit.operation.name.find("REPLACE TABLE") != std::string::npos;
  };
  const auto& later = request.aftermath.later;
  if (const auto replacement = std::ranges::find_if(later, replaces); replacement != later.end()) {
    throw Error(ErrorKind::kUnsupported, request.Refusal(), "version ", replacement->version,
                " has replaced the table since. Undo or RESTORE that first.");
  }
  RowShape widened = request.shape;
  for (const SnapshotPtr& snapshot : {request.before, request.after}) {
    if (!snapshot) continue;
    const Schema& schema = snapshot->metadata().schema;
    const bool shares_a_column = std::ranges::any_of(
        schema.fields, [&](const Field& old) { return CounterpartOf(old, widened.fields()) != nullptr; });
    if (!shares_a_column || widened.Admit(context, schema)) {
      throw Error(ErrorKind::kSchema, request.Refusal(),
                  "its rows do not fit the columns that the table has now. table_diff shows them, and RESTORE brings "
                  "back the old columns too.");
    }
  }
}

}  // namespace

UndoRequest::UndoRequest(duckdb::ClientContext& context, const Table& table, SnapshotPtr head, SnapshotPtr version,
                         const UndoOptions& options)
    : table(table),
      head(std::move(head)),
      after(std::move(version)),
      shape(this->head->metadata().schema),
      key(KeyOf(shape, this->head->metadata().schema, options)),
      keep_current(options.keep_current),
      allow_duplicates(options.allow_duplicates) {
  if (keep_current && key.empty()) throw Error(ErrorKind::kInvalidInput, "ON CONFLICT KEEP CURRENT needs a KEY");
  if (allow_duplicates && !key.empty()) throw Error(ErrorKind::kInvalidInput, "Give KEY or ALLOW DUPLICATES, not both");
  if (!after->version()) throw Error(ErrorKind::kVersionNotFound, "Table ", table.name, " has no version to undo yet");
  aftermath = TraceCommit(table, *this->head, *after->version());
  if (aftermath.commit.previous) before = table.format->AtVersion(*aftermath.commit.previous);
  CheckChangesOnlyRows(*this);
  CheckRowsStillFit(context, *this);
}

std::string UndoRequest::Refusal() const {
  return Concat("Cannot undo version ", *after->version(), " of ", table.name, ": ");
}

}  // namespace lakebed::sql
