#include "lakebed/sql/ingest/matching_files.hpp"

#include <memory>
#include <mutex>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/inner_query.hpp"
#include "lakebed/sql/ingest/target.hpp"
#include "lakebed/sql/scan/scan.hpp"

namespace lakebed::sql {
namespace {

// Notes the files that a scan asks for, and gives it none. The scan has then pruned exactly as for a query.
class PruningProbe : public TableView {
 public:
  explicit PruningProbe(ViewPtr table) : table_(std::move(table)) {}

  const TableMetadata& metadata() const override { return table_->metadata(); }
  FileSet Files(const FileFilter& filter) const override {
    const std::lock_guard lock(mutex_);
    asked_ = table_->Files(filter);
    return {};
  }
  RowSet DeletedRows(const DataFile& /*file*/) const override { return {}; }
  TableTotals Totals() const override { return {}; }

  const FileSet& asked() const { return asked_; }

 private:
  ViewPtr table_;
  mutable std::mutex mutex_;
  mutable FileSet asked_;
};

}  // namespace

FileSet FilesMatching(duckdb::ClientContext& context, const ViewPtr& view, const std::string& condition) {
  if (condition.empty()) return view->Files({});
  const auto probe = std::make_shared<PruningProbe>(view);
  const auto source = std::make_shared<ScanSource>(GetRuntime(context), "", probe);
  const std::string test = OneExpression(context, condition, "The filter");
  InnerQuery(context).Run(Concat("SELECT 1 FROM ", ScanSql(source), " WHERE ", test));
  return probe->asked();
}

}  // namespace lakebed::sql
