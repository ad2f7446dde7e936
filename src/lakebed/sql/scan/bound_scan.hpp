#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lakebed/sql/scan/condition.hpp"
#include "lakebed/sql/scan/scan.hpp"

namespace lakebed::sql {

// One scan in a plan: its source, and what the optimizer has told it of the query's condition.
class BoundScan : public duckdb::TableFunctionData {
 public:
  BoundScan(std::shared_ptr<ScanSource> source, duckdb::optional_ptr<duckdb::TableCatalogEntry> entry);

  ScanSource& source() const { return *source_; }
  duckdb::optional_ptr<duckdb::TableCatalogEntry> entry() const { return entry_; }
  // As it was when the scan was bound.
  const TableMetadata& metadata() const { return source_->pending() ? *source_->pending() : bound_view_->metadata(); }

  void AddFilters(const duckdb::LogicalGet& get, const duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& filters);

  int64_t EstimateRows() const;
  // The number of rows that the scan gives, if the plan may rely on it.
  std::optional<int64_t> ExactRows() const;

  // The files for one execution with the filters that it starts with. Records the read in the source's transaction.
  std::shared_ptr<const FileSet> FilesToRead(const ViewPtr& view, const duckdb::TableFunctionInitInput& input) const;

  duckdb::unique_ptr<duckdb::FunctionData> Copy() const override { return duckdb::make_uniq<BoundScan>(*this); }
  bool SupportStatementCache() const override { return false; }

 private:
  // The files of `bound_view_` within the optimizer's bounds, with statistics of `fields`.
  struct Listing {
    std::vector<FieldId> fields;
    std::shared_ptr<const FileSet> files;
  };

  // The filter is at least as strict as any that came before.
  std::shared_ptr<const FileSet> List(const ViewPtr& view, const FileFilter& filter) const;
  void RecordRead(const ViewPtr& view, const ScanCondition& condition, Predicate bounds) const;

  std::shared_ptr<ScanSource> source_;
  duckdb::optional_ptr<duckdb::TableCatalogEntry> entry_;
  ViewPtr bound_view_;
  ScanCondition condition_;
  // Only the optimizer fills these, on one thread.
  mutable std::optional<Listing> listing_;
  mutable std::optional<int64_t> estimate_;
};

}  // namespace lakebed::sql
