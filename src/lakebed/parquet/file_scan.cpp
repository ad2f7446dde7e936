#include "lakebed/parquet/file_scan.hpp"

#include <utility>

#include "duckdb/common/error_data.hpp"
#include "duckdb/common/vector/flat_vector.hpp"
#include "duckdb/planner/expression/bound_conjunction_expression.hpp"
#include "duckdb/planner/expression/bound_reference_expression.hpp"
#include "duckdb/planner/filter/expression_filter.hpp"
#include "duckdb/storage/buffer_manager.hpp"
#include "duckdb/storage/external_file_cache/caching_file_system.hpp"
#include "duckdb/storage/external_file_cache/external_file_cache.hpp"
#include "lakebed/parquet/file_system.hpp"

namespace lakebed::parquet {
namespace {

std::map<FieldId, Value> IdentityValues(const TableMetadata* table, const DataFile& file) {
  std::map<FieldId, Value> values;
  if (table == nullptr || file.partition.empty()) return values;
  const auto& fields = table->Spec(file.spec_id).fields;
  for (size_t i = 0; i < fields.size() && i < file.partition.size(); ++i) {
    if (fields[i].transform.kind == Transform::Kind::kIdentity) values[fields[i].source_id] = file.partition[i];
  }
  return values;
}

// Fills the NULLs of a lineage column. `positions` may be null.
void Inherit(duckdb::Vector& column, int64_t inherited, const duckdb::Vector* positions, duckdb::idx_t count) {
  duckdb::Vector filled(LogicalType::BIGINT, count);
  auto writer = duckdb::FlatVector::Writer<int64_t>(filled, count);
  const auto stored = column.Values<int64_t>();
  const auto offsets = (positions == nullptr ? column : *positions).Values<int64_t>();
  for (duckdb::idx_t row = 0; row < count; ++row) {
    const int64_t offset = positions == nullptr ? 0 : offsets[row].GetValueUnsafe();
    writer.WriteValue(stored[row].IsValid() ? stored[row].GetValueUnsafe() : inherited + offset);
  }
  column.Reference(filled);
}

void FetchIntoCache(duckdb::ClientContext& context, const duckdb::OpenFileInfo& file) {
  auto& cache = duckdb::ExternalFileCache::Get(context);
  if (!cache.IsEnabled() || !cache.ShouldCacheFile(file.path)) return;
  const auto handle =
      duckdb::CachingFileSystem::Get(context).OpenFile(context, file, duckdb::FileFlags::FILE_FLAGS_READ);
  handle->Read(handle->GetFileSize(), 0);
}

bool MayComeFromExpression(const std::exception& exception) {
  using duckdb::ExceptionType;
  const ExceptionType type = duckdb::ErrorData(exception).Type();
  return type == ExceptionType::CONVERSION || type == ExceptionType::OUT_OF_RANGE ||
         type == ExceptionType::INVALID_INPUT || type == ExceptionType::DIVIDE_BY_ZERO;
}

}  // namespace

LogicalType VirtualType(ScanColumn::Kind kind) {
  if (kind == ScanColumn::Kind::kFileNumber) return LogicalType::UBIGINT;
  if (kind == ScanColumn::Kind::kFilePath) return LogicalType::VARCHAR;
  return kind == ScanColumn::Kind::kNothing ? LogicalType::BOOLEAN : LogicalType::BIGINT;
}

duckdb::vector<LogicalType> ScanRequest::Types() const {
  duckdb::vector<LogicalType> types;
  for (const ScanColumn& column : columns) {
    const bool is_field = column.kind == ScanColumn::Kind::kField;
    types.push_back(is_field ? schema.fields[column.field.GetPrimaryIndex()].type : VirtualType(column.kind));
  }
  return types;
}

FileScan::FileScan(const ScanRequest& request, const DataFile& file, RowSet deleted, uint64_t number)
    : request_(request), path_(file.path) {
  const ColumnMatcher matcher(request.schema.matching, IdentityValues(request.table, file));
  try {
    // A data file never changes while its table lives.
    const std::string cache_tag = request.table == nullptr ? request.cache_tag : request.table->id;
    if (request.fetches_whole_files && !cache_tag.empty() && file.path.ends_with(".parquet")) {
      FetchIntoCache(request.context, FileToRead(request.storage, file.path, file.size, cache_tag));
    }
    stored_ = StoredFile::Open(request.context, request.storage, file.path, file.size, cache_tag);
    if (LegacyCalendar::MayApply(file.path)) {
      calendar_ = std::make_unique<LegacyCalendar>(request.context,
                                                   FileToRead(request.storage, file.path, file.size, cache_tag));
    }
    for (const ScanColumn& column : request.columns) outputs_.push_back(PlanOutput(column, matcher, file, number));
    if (slots_.empty()) AddSlot(StoredFile::PositionColumn());
  } catch (...) {
    RethrowForFile(path_);
  }
  duckdb::TableFilterSet filters = PlaceFilters(file);
  if (!ruled_out_) stored_->Start(slots_, filters, std::move(deleted));
}

size_t FileScan::AddSlot(const duckdb::ColumnIndex& column) {
  const LogicalType type =
      column.IsVirtualColumn() ? LogicalType::BIGINT : stored_->columns()[column.GetPrimaryIndex()].type;
  // A MERGE asks for its key twice. Nested values and old days are changed in place, and so cannot be shared.
  const bool may_share = !type.IsNested() && !(calendar_ && LegacyCalendar::HoldsDays(type));
  const auto same = std::ranges::find(slots_, column);
  if (may_share && same != slots_.end()) return same - slots_.begin();
  slots_.push_back(column);
  slot_types_.push_back(type);
  return slots_.size() - 1;
}

FileScan::Output FileScan::PlanOutput(const ScanColumn& column, const ColumnMatcher& matcher, const DataFile& file,
                                      uint64_t number) {
  using enum ScanColumn::Kind;
  Output output;
  Conversion& conversion = output.conversion;
  if (column.kind == kField) {
    conversion =
        matcher.Match(request_.schema.fields[column.field.GetPrimaryIndex()], column.field, stored_->columns());
  } else if (column.kind == kPosition) {
    conversion = {.kind = Conversion::Kind::kSame, .constant = Value(), .stored = StoredFile::PositionColumn()};
  } else if (column.kind == kFileNumber) {
    conversion.constant = Value::UBIGINT(number);
  } else if (column.kind == kFilePath) {
    conversion.constant = Value(file.path);
  } else if (column.kind == kNothing) {
    conversion.constant = Value(LogicalType::BOOLEAN);
  } else if (request_.table == nullptr || !request_.table->rules.row_lineage || !file.first_row_id) {
    conversion.constant = Value(LogicalType::BIGINT);
  } else {
    const RowLineage& lineage = *request_.table->rules.row_lineage;
    const Field& field = column.kind == kRowId ? lineage.row_id : lineage.last_updated;
    conversion = matcher.Match(field, duckdb::ColumnIndex(0), stored_->columns());
    output.inherited = column.kind == kRowId ? file.first_row_id : file.sequence_number;
    if (column.kind == kRowId) output.position_slot = AddSlot(StoredFile::PositionColumn());
  }
  if (conversion.kind != Conversion::Kind::kConstant) output.slot = AddSlot(conversion.stored);
  return output;
}

bool FileScan::NeedsRebase(const ScanColumn& column, const DataFile& file) const {
  if (!calendar_ || column.kind != ScanColumn::Kind::kField) return false;
  const Field& field = request_.schema.fields[column.field.GetPrimaryIndex()];
  const auto stats = file.stats.find(field.id);
  if (stats != file.stats.end() && LegacyCalendar::RulesOut(stats->second.lower)) return false;
  return LegacyCalendar::HoldsDays(field.type) && calendar_->IsUsed();
}

duckdb::TableFilterSet FileScan::PlaceFilters(const DataFile& file) {
  duckdb::TableFilterSet pushed;
  if (request_.filters == nullptr) return pushed;
  auto late = duckdb::make_uniq<duckdb::BoundConjunctionExpression>(duckdb::ExpressionType::CONJUNCTION_AND);
  for (const auto& entry : *request_.filters) {
    const auto& filter = duckdb::ExpressionFilter::GetExpressionFilter(entry.Filter(), "FileScan");
    const size_t index = entry.GetIndex().GetIndex();
    const Output& output = outputs_[index];
    if (!output.inherited && output.conversion.kind == Conversion::Kind::kSame && stored_->AppliesFilters() &&
        !pushed.HasFilter(duckdb::ProjectionIndex(output.slot)) && !NeedsRebase(request_.columns[index], file)) {
      pushed.SetFilterByColumnIndex(duckdb::ProjectionIndex(output.slot), filter.Copy());
      filters_can_throw_ = filters_can_throw_ || filter.expr->CanThrow();
    } else if (!output.inherited && output.conversion.kind == Conversion::Kind::kConstant && !filter.expr->CanThrow()) {
      ruled_out_ = ruled_out_ || !filter.EvaluateWithConstant(request_.context, output.conversion.constant);
    } else if (!duckdb::ExpressionFilter::IsRootOptionalFilter(filter)) {
      const duckdb::BoundReferenceExpression column(request_.Types()[index], index);
      late->GetChildrenMutable().push_back(filter.ToExpression(column));
    }
  }
  auto& parts = late->GetChildrenMutable();
  if (!parts.empty()) late_filter_ = parts.size() == 1 ? std::move(parts[0]) : std::move(late);
  return pushed;
}

bool FileScan::Claim(Cursor& cursor) {
  try {
    return !ruled_out_ && stored_->Claim(cursor.batch);
  } catch (...) {
    RethrowForFile(path_);
  }
}

duckdb::AsyncResult FileScan::Fetch(Cursor& cursor, bool in_background) {
  // The batch refers to its last file until it has been prepared for this one.
  const std::shared_ptr<FileScan> last = std::exchange(cursor.file, shared_from_this());
  if (last.get() != this) {
    if (cursor.stored.GetTypes() != slot_types_) {
      cursor.stored.Destroy();
      cursor.stored.Initialize(duckdb::BufferAllocator::Get(request_.context), slot_types_);
    }
    cursor.late_filter =
        late_filter_ ? std::make_unique<duckdb::ExpressionExecutor>(request_.context, *late_filter_) : nullptr;
  }
  try {
    duckdb::AsyncResult reads = stored_->Fetch(cursor.batch);
    if (in_background || reads.GetResultType() != duckdb::AsyncResultType::BLOCKED) return reads;
    reads.ExecuteTasksSynchronously(request_.context);
    return duckdb::SourceResultType::HAVE_MORE_OUTPUT;
  } catch (...) {
    RethrowForFile(path_);
  }
}

void FileScan::Convert(duckdb::DataChunk& stored, duckdb::DataChunk& rows) const {
  const duckdb::idx_t count = stored.size();
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Output& output = outputs_[i];
    if (calendar_) calendar_->Rebase(output.conversion, rows.data[i].GetType(), stored.data[output.slot]);
    output.conversion.Apply(request_.context, stored.data[output.slot], count, rows.data[i]);
    if (output.inherited) {
      Inherit(rows.data[i], *output.inherited, output.position_slot ? &stored.data[*output.position_slot] : nullptr,
              count);
    }
  }
  rows.SetChildCardinality(count);
}

bool FileScan::Read(Cursor& cursor, duckdb::DataChunk& rows) {
  while (true) {
    rows.Reset();
    try {
      stored_->Read(cursor.batch, cursor.stored);
      if (cursor.stored.size() == 0) return false;
      Convert(cursor.stored, rows);
    } catch (const std::exception& exception) {
      if (filters_can_throw_ && MayComeFromExpression(exception)) throw;
      RethrowForFile(path_);
    }
    if (!cursor.late_filter) return true;
    duckdb::SelectionVector selection(rows.size());
    const duckdb::idx_t passed = cursor.late_filter->SelectExpression(rows, selection);
    if (passed == 0) continue;
    if (passed < rows.size()) rows.Slice(selection, passed);
    return true;
  }
}

bool FileScan::VisitRowGroup(Cursor& cursor, const std::function<bool(duckdb::DataChunk&)>& visit) {
  if (!Claim(cursor)) return false;
  Fetch(cursor, /*in_background=*/false);
  duckdb::DataChunk rows;
  rows.Initialize(duckdb::BufferAllocator::Get(request_.context), request_.Types());
  while (Read(cursor, rows)) {
    if (!visit(rows)) return false;
  }
  return true;
}

}  // namespace lakebed::parquet
