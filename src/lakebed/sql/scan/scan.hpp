#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "duckdb/function/table_function.hpp"
#include "duckdb/main/extension/extension_loader.hpp"
#include "duckdb/parser/tableref.hpp"
#include "lakebed/table/transaction.hpp"

namespace lakebed::sql {

// Virtual columns of every scan, by name. The first two identify a row.
inline constexpr const char* kFileColumn = "_file_number";  // UBIGINT, for `ScanSource::File`.
inline constexpr const char* kPositionColumn = "_pos";      // BIGINT
// BIGINT; NULL unless the table keeps row lineage.
inline constexpr const char* kRowIdColumn = "_row_id";
inline constexpr const char* kLastUpdatedColumn = "_last_updated_sequence_number";
inline constexpr const char* kPathColumn = "_file";  // VARCHAR

// What a scan reads. Safe to share between threads, and between the scans of one statement.
class ScanSource {
 public:
  // Fixed rows, such as an old version. `name` is for EXPLAIN.
  ScanSource(Runtime& runtime, std::string name, ViewPtr view);
  // The transaction's view, whose reads are recorded in it. With `rerunnable` each execution of the plan takes the
  // view anew, and the optimizer learns estimates only, so that the plan still holds after `Transaction::Restart`.
  // Scans are then bound with the columns of `pending`, if given, which the transaction must have before they start.
  ScanSource(std::shared_ptr<Transaction> transaction, bool rerunnable,
             std::optional<TableMetadata> pending = std::nullopt);
  ~ScanSource();

  ViewPtr view() const;
  // The file that the scans' current execution numbered so.
  DataFile File(uint64_t number) const;

  // The rest is for the scan itself.
  // Returns the id under which `Find` gives the source.
  static uint64_t Publish(const std::shared_ptr<ScanSource>& source);
  // Null when no such source lives.
  static std::shared_ptr<ScanSource> Find(uint64_t id);
  Runtime& runtime() const;
  const std::string& name() const;
  bool rerunnable() const;
  const std::optional<TableMetadata>& pending() const;
  // Null for fixed rows.
  Transaction* transaction() const;
  // A number for each file. A path keeps its number, which from now on stands for the file as it is listed here.
  std::vector<uint64_t> Number(const std::shared_ptr<const FileSet>& files);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The scan of `source`, bound. `entry` is the table that it stands for, if any.
duckdb::TableFunction BindScan(duckdb::ClientContext& context, std::shared_ptr<ScanSource> source,
                               duckdb::optional_ptr<duckdb::TableCatalogEntry> entry,
                               duckdb::unique_ptr<duckdb::FunctionData>& bind_data);

// The virtual columns, and the ids of those that identify a row: file, position, then any of row lineage.
duckdb::virtual_column_map_t ScanVirtualColumns(const TableMetadata& metadata);
duckdb::vector<duckdb::column_t> ScanRowIdColumns(const TableMetadata& metadata);

// SQL text for a FROM clause that scans `source` on any connection of the database, for as long as `source` lives.
std::string ScanSql(const std::shared_ptr<ScanSource>& source);

void RegisterScan(duckdb::ExtensionLoader& loader);

}  // namespace lakebed::sql
