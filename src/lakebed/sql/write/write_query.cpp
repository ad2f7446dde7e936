#include "lakebed/sql/write/write_query.hpp"

#include <utility>

#include "lakebed/model/error.hpp"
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

class CountingSink : public RowSink {
 public:
  CountingSink(std::unique_ptr<RowSink> sink, std::function<void(int64_t)> on_rows)
      : sink_(std::move(sink)), on_rows_(std::move(on_rows)) {}

  void Append(duckdb::DataChunk& rows) override {
    if (on_rows_) on_rows_(static_cast<int64_t>(rows.size()));
    sink_->Append(rows);
  }
  void Flush() override { sink_->Flush(); }

 private:
  std::unique_ptr<RowSink> sink_;
  std::function<void(int64_t)> on_rows_;
};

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

FileSet CopyRows(InnerQuery& query, Transaction& transaction, ViewPtr rows, const CopyOptions& options) {
  const std::string lineage =
      rows->metadata().rules.row_lineage ? Concat(", ", kRowIdColumn, ", ", kLastUpdatedColumn) : "";
  const auto source =
      std::make_shared<ScanSource>(transaction.table().runtime, transaction.table().name, std::move(rows));
  RowWriter writer(query.outer(), transaction, RowWriter::Extra::kLineage, options.target_file_size);
  query.RunInParallel(Concat("SELECT *", lineage, " FROM ", ScanSql(source),
                             options.order_by.empty() ? "" : " ORDER BY ", options.order_by),
                      [&] { return std::make_unique<CountingSink>(writer.NewSink(), options.on_rows); });
  return writer.Finish();
}

}  // namespace lakebed::sql
