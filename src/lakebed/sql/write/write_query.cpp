#include "lakebed/sql/write/write_query.hpp"

#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/model/row_selection.hpp"
#include "lakebed/sql/write/table_edit.hpp"

namespace lakebed::sql {
namespace {

// `SELECT` of the query's columns, cast to the table's types.
std::string AsTableRows(const std::string& query, const Schema& schema) {
  std::string casts;
  for (size_t column = 0; column < schema.fields.size(); ++column) {
    casts += Concat(column == 0 ? "" : ", ", "CAST(#", column + 1, " AS ", schema.fields[column].type.ToString(), ")");
  }
  return Concat("SELECT ", casts, " FROM (", query, ")");
}

}  // namespace

RowCounts ChangeRows(InnerQuery& query, Transaction& transaction, const std::vector<FileRows>& deleted,
                     const std::string& inserted) {
  TableEdit edit(query.outer(), transaction, nullptr, transaction.view()->metadata().rules.delete_mode,
                 query.outer().transaction.IsAutoCommit());
  for (const auto& [file, rows] : deleted) {
    if (file.LiveRows() == static_cast<int64_t>(rows.cardinality())) {
      edit.DeleteFile(file);
    } else {
      edit.DeleteRows(file, rows);
    }
  }
  if (!inserted.empty()) {
    query.RunInParallel(AsTableRows(inserted, edit.metadata().schema),
                        [&] { return edit.NewSink(TableEdit::Incoming::kRestored); });
  }
  return edit.Apply();
}

FileSet RewriteRows(InnerQuery& query, Transaction& transaction, const FileSet& files, const std::string& order_by) {
  const ViewPtr view = transaction.view();
  auto rows = std::make_shared<RowSelection>(view->metadata());
  for (const DataFile& file : files) rows->AddFrom(file, view);
  return CopyRows(query, transaction, std::move(rows), order_by);
}

FileSet CopyRows(InnerQuery& query, Transaction& transaction, ViewPtr rows, const std::string& order_by) {
  const std::string lineage =
      rows->metadata().rules.row_lineage ? Concat(", ", kRowIdColumn, ", ", kLastUpdatedColumn) : "";
  const auto source =
      std::make_shared<ScanSource>(transaction.table().runtime, transaction.table().name, std::move(rows));
  RowWriter writer(query.outer(), transaction, RowWriter::Extra::kLineage);
  query.RunInParallel(
      Concat("SELECT *", lineage, " FROM ", ScanSql(source), order_by.empty() ? "" : " ORDER BY ", order_by),
      [&] { return writer.NewSink(); });
  return writer.Finish();
}

}  // namespace lakebed::sql
