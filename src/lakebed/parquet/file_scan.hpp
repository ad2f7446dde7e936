#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "duckdb/execution/expression_executor.hpp"
#include "lakebed/model/data_file.hpp"
#include "lakebed/model/metadata.hpp"
#include "lakebed/parquet/legacy_calendar.hpp"
#include "lakebed/parquet/stored_file.hpp"

namespace lakebed::parquet {

// One column of a scan's output.
struct ScanColumn {
  enum class Kind : uint8_t { kField, kPosition, kRowId, kLastUpdated, kFileNumber, kFilePath, kNothing };

  Kind kind = Kind::kField;
  // For a field: its position in the schema, with the struct members that are needed if not all are.
  duckdb::ColumnIndex field;
};

// The type of any kind of column but a field.
LogicalType VirtualType(ScanColumn::Kind kind);

// What to read from each file of a scan. It must outlive the reading.
struct ScanRequest {
  duckdb::ClientContext& context;
  Storage& storage;
  const Schema& schema;
  // Gives partition values and row lineage. Null for a file that is no data file.
  const TableMetadata* table = nullptr;
  std::vector<ScanColumn> columns;
  // Keyed by position in `columns`.
  const duckdb::TableFilterSet* filters = nullptr;
  // As for `FileToRead`, where there is no `table`.
  std::string cache_tag;
  // Fetches each remote Parquet file at once, instead of its footer and then each column that turns out to be needed.
  bool fetches_whole_files = false;

  duckdb::vector<LogicalType> Types() const;
};

// The live rows of one file that pass the filters, as the table's columns. Threads share it, each with a cursor.
// A missing or damaged file throws kCorrupt with its path.
class FileScan : public std::enable_shared_from_this<FileScan> {
 public:
  // One thread's place in a row group. It may go on to other files of the same request.
  struct Cursor {
    std::shared_ptr<FileScan> file;
    StoredFile::Batch batch;
    duckdb::DataChunk stored;
    std::unique_ptr<duckdb::ExpressionExecutor> late_filter;
  };

  // Opens the file. `number` is the value of `kFileNumber`.
  FileScan(const ScanRequest& request, const DataFile& file, RowSet deleted, uint64_t number = 0);

  size_t RowGroups() const { return ruled_out_ ? 0 : stored_->RowGroups(); }
  // Moves the cursor to the next row group that nobody has taken, if there is one.
  bool Claim(Cursor& cursor);
  // Makes the reads that the row group starts with, or returns them to be run in the background before `Read`.
  duckdb::AsyncResult Fetch(Cursor& cursor, bool in_background);
  // Resets and fills the chunk. False at the end of the row group.
  bool Read(Cursor& cursor, duckdb::DataChunk& rows);

  // Does all of the above for one row group, on this thread, until `visit` returns false. False if there was no row
  // group left, or it did so.
  bool VisitRowGroup(Cursor& cursor, const std::function<bool(duckdb::DataChunk&)>& visit);

 private:
  struct Output {
    Conversion conversion;
    // Where the conversion finds its source in the stored chunk.
    size_t slot = 0;
    // For row lineage: what a NULL stands for, to which a row id adds the position in this slot.
    std::optional<int64_t> inherited;
    std::optional<size_t> position_slot;
  };

  Output PlanOutput(const ScanColumn& column, const ColumnMatcher& matcher, const DataFile& file, uint64_t number);
  size_t AddSlot(const duckdb::ColumnIndex& column);
  bool NeedsRebase(const ScanColumn& column, const DataFile& file) const;
  duckdb::TableFilterSet PlaceFilters(const DataFile& file);
  void Convert(duckdb::DataChunk& stored, duckdb::DataChunk& rows) const;

  const ScanRequest& request_;
  std::string path_;
  std::unique_ptr<StoredFile> stored_;
  // Null for a file that cannot be in that calendar.
  std::unique_ptr<LegacyCalendar> calendar_;
  duckdb::vector<duckdb::ColumnIndex> slots_;
  duckdb::vector<LogicalType> slot_types_;
  std::vector<Output> outputs_;
  // The filters that the file's reader cannot apply, such as those on converted columns.
  duckdb::unique_ptr<duckdb::Expression> late_filter_;
  bool filters_can_throw_ = false;
  bool ruled_out_ = false;
};

}  // namespace lakebed::parquet
