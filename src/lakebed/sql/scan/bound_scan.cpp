#include "lakebed/sql/scan/bound_scan.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "duckdb/planner/operator/logical_get.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::sql {
namespace {

int64_t RowsLikelyIn(int64_t bytes, const Schema& schema) {
  constexpr int64_t kBytesPerValue = 4;
  return 1 + bytes / (kBytesPerValue * std::max<int64_t>(1, std::ssize(schema.fields)));
}

bool SameNamesAndTypes(const Schema& left, const Schema& right) {
  return std::ranges::equal(left.fields, right.fields,
                            [](const Field& a, const Field& b) { return a.name == b.name && a.type == b.type; });
}

}  // namespace

BoundScan::BoundScan(std::shared_ptr<ScanSource> source, duckdb::optional_ptr<duckdb::TableCatalogEntry> entry)
    : source_(std::move(source)), entry_(entry), bound_view_(source_->view()) {}

void BoundScan::AddFilters(const duckdb::LogicalGet& get,
                           const duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& filters) {
  const size_t known = condition_.size();
  condition_.Add(filters, get.table_index, get.GetColumnIds());
  if (condition_.size() > known) estimate_.reset();
}

int64_t BoundScan::EstimateRows() const {
  if (estimate_) return *estimate_;
  const Schema& schema = metadata().schema;
  const FileFilter filter(metadata(), source_->pending() ? Predicate() : condition_.Bounds(schema));
  if (filter.KeepsAll()) {
    const TableTotals totals = bound_view_->Totals();
    return *(estimate_ = totals.rows.value_or(RowsLikelyIn(totals.bytes, schema)));
  }
  listing_ = {filter.fields(), List(bound_view_, filter)};
  int64_t rows = 0;
  for (const DataFile& file : *listing_->files) {
    rows += file.LiveRows().value_or(file.row_count.value_or(RowsLikelyIn(file.size, schema)));
  }
  return *(estimate_ = rows);
}

std::optional<int64_t> BoundScan::ExactRows() const {
  if (source_->rerunnable() || condition_.size() > 0) return std::nullopt;
  const auto rows = bound_view_->Totals().rows;
  if (rows) RecordRead(bound_view_, {}, {});
  return rows;
}

std::shared_ptr<const FileSet> BoundScan::FilesToRead(const ViewPtr& view,
                                                      const duckdb::TableFunctionInitInput& input) const {
  const Schema& schema = view->metadata().schema;
  if (!SameNamesAndTypes(schema, metadata().schema)) {
    throw Error(ErrorKind::kConflict, "The columns of ", source_->name(),
                " changed while the statement ran. Nothing was committed; run it again.");
  }
  ScanCondition condition = condition_;
  if (input.filters) condition.Add(*input.filters, input.column_indexes, schema);
  const Predicate bounds = condition.Bounds(schema);
  RecordRead(view, condition, bounds);
  return List(view, FileFilter(view->metadata(), bounds));
}

std::shared_ptr<const FileSet> BoundScan::List(const ViewPtr& view, const FileFilter& filter) const {
  if (view != bound_view_ || !listing_ || !std::ranges::includes(listing_->fields, filter.fields())) {
    return std::make_shared<const FileSet>(view->Files(filter));
  }
  const auto may_match = [&](const DataFile& file) { return filter.MayMatch(file); };
  if (std::ranges::all_of(*listing_->files, may_match)) return listing_->files;
  auto files = std::make_shared<FileSet>();
  std::ranges::copy_if(*listing_->files, std::back_inserter(*files), may_match);
  return files;
}

void BoundScan::RecordRead(const ViewPtr& view, const ScanCondition& condition, Predicate bounds) const {
  if (source_->transaction() == nullptr) return;
  const std::shared_ptr<const Schema> schema(view, &view->metadata().schema);
  source_->transaction()->RecordRead(condition.ToRead(source_->runtime(), std::move(bounds), schema));
}

}  // namespace lakebed::sql
