#include "lakebed/parquet/reader.hpp"

#include "lakebed/parquet/file_scan.hpp"

namespace lakebed::parquet {
namespace {

void TakeStoredIds(Field& field, const StoredColumn& column) {
  field.id = column.identifier.IsNull() ? kNewField : column.GetIdentifierFieldId();
  const auto& parts = field.type.id() == LogicalTypeId::MAP ? column.children.at(0).children : column.children;
  for (size_t i = 0; i < field.children.size(); ++i) TakeStoredIds(field.children[i], parts.at(i));
}

// DuckDB fetches a file of this size whole if it may cache it. Keeping larger ones would only cost memory.
std::string TagIfSmall(int64_t size, const std::string& cache_tag) { return size <= (2 << 20) ? cache_tag : ""; }

void VisitFile(Runtime& runtime, const TableMetadata* table, const DataFile& file, const Schema& schema,
               const ChunkVisitor& visit, bool parallel, const std::string& cache_tag) {
  const auto context = NewContext(runtime);
  ScanRequest request{.context = *context, .storage = runtime.storage(), .schema = schema, .table = table};
  request.cache_tag = TagIfSmall(file.size, cache_tag);
  const size_t width = schema.fields.size();
  for (size_t i = 0; i < width; ++i) request.columns.push_back({.field = duckdb::ColumnIndex(i)});
  request.columns.push_back({.kind = ScanColumn::Kind::kPosition});

  const auto scan = std::make_shared<FileScan>(request, file, RowSet());
  const auto visit_row_group = [&](size_t) {
    FileScan::Cursor cursor;
    duckdb::DataChunk fields;
    fields.InitializeEmpty(schema.Types());
    scan->VisitRowGroup(cursor, [&](duckdb::DataChunk& rows) {
      for (size_t i = 0; i < width; ++i) fields.data[i].Reference(rows.data[i]);
      fields.SetChildCardinality(rows.size());
      visit(fields, rows.GetValue(width, 0).GetValue<int64_t>());
      return true;
    });
  };
  if (parallel) return runtime.ParallelFor(scan->RowGroups(), visit_row_group, runtime.storage().IsRemote(file.path));
  for (size_t group = 0; group < scan->RowGroups(); ++group) visit_row_group(group);
}

}  // namespace

FileSummary Summarize(Runtime& runtime, const std::string& path, int64_t size, const std::string& cache_tag) {
  const auto context = NewContext(runtime);
  try {
    const auto file = StoredFile::Open(*context, runtime.storage(), path, size, TagIfSmall(size, cache_tag));
    FileSummary summary{.row_count = file->row_count()};
    for (const StoredColumn& column : file->columns()) {
      TakeStoredIds(summary.schema.fields.emplace_back(Field::Of(column.name.GetIdentifierName(), column.type)),
                    column);
    }
    return summary;
  } catch (...) {
    RethrowForFile(path);
  }
}

void ReadFile(Runtime& runtime, const std::string& path, int64_t size, const Schema& schema, const ChunkVisitor& visit,
              bool parallel, const std::string& cache_tag) {
  VisitFile(runtime, nullptr, {.path = path, .size = size}, schema, visit, parallel, cache_tag);
}

void ReadDataFile(Runtime& runtime, const TableMetadata& metadata, const DataFile& file, const Schema& schema,
                  const ChunkVisitor& visit) {
  VisitFile(runtime, &metadata, file, schema, visit, false, "");
}

}  // namespace lakebed::parquet
