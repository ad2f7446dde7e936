#pragma once

#include <memory>
#include <string>

#include "duckdb/catalog/catalog_entry/table_catalog_entry.hpp"
#include "lakebed/sql/catalog/open_table.hpp"
#include "lakebed/sql/scan/scan.hpp"

namespace lakebed::sql {

// A table as one mention of it in a statement sees it.
class LakeTable : public duckdb::TableCatalogEntry {
 public:
  // Shows `past`, or without one the transaction's own view. `shown_name` replaces the table's name.
  static duckdb::unique_ptr<LakeTable> New(duckdb::ClientContext& context, duckdb::SchemaCatalogEntry& schema,
                                           const std::shared_ptr<OpenTable>& table, const SnapshotPtr& past,
                                           const std::string& shown_name = "");
  // An entry that only lists of tables and columns may use: it has neither `table` nor `source`.
  static duckdb::unique_ptr<LakeTable> Describe(duckdb::SchemaCatalogEntry& schema, const std::string& name,
                                                TableMetadata metadata);

  const std::shared_ptr<OpenTable>& table() const { return table_; }
  const TableMetadata& metadata() const { return metadata_; }
  const std::shared_ptr<ScanSource>& source() const { return source_; }
  // Throws if the entry shows the past.
  void CheckCurrent() const;

  const duckdb::ColumnList& GetColumns() const override { return columns_; }
  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(duckdb::ClientContext& context,
                                                           duckdb::column_t column) override;
  using duckdb::TableCatalogEntry::GetScanFunction;
  duckdb::TableFunction GetScanFunction(duckdb::ClientContext& context,
                                        duckdb::unique_ptr<duckdb::FunctionData>& bind_data) override;
  duckdb::TableStorageInfo GetStorageInfo(duckdb::ClientContext& context) override;
  duckdb::virtual_column_map_t GetVirtualColumns() const override { return ScanVirtualColumns(metadata_); }
  duckdb::vector<duckdb::column_t> GetRowIdColumns() const override { return ScanRowIdColumns(metadata_); }
  void BindUpdateConstraints(duckdb::Binder& binder, duckdb::LogicalGet& get, duckdb::LogicalProjection& projection,
                             duckdb::LogicalUpdate& update, duckdb::ClientContext& context) override;

 private:
  using duckdb::TableCatalogEntry::TableCatalogEntry;

  std::shared_ptr<OpenTable> table_;
  TableMetadata metadata_;
  duckdb::ColumnList columns_;
  std::shared_ptr<ScanSource> source_;
  bool is_past_ = false;
};

}  // namespace lakebed::sql
