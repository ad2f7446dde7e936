#pragma once

#include <memory>
#include <optional>

#include "lakebed/model/data_file.hpp"
#include "lakebed/model/file_filter.hpp"
#include "lakebed/model/metadata.hpp"
#include "lakebed/model/row_set.hpp"

namespace lakebed {

struct TableTotals {
  int64_t files = 0;
  int64_t bytes = 0;
  // Live rows, when metadata tells them exactly.
  std::optional<int64_t> rows;
};

// Rows that can be scanned: a snapshot, a snapshot under a transaction's changes, or a choice of rows from either.
// Immutable, and safe to share between threads.
class TableView {
 public:
  virtual ~TableView() = default;

  virtual const TableMetadata& metadata() const = 0;
  // The files that pass the filter, oldest first as far as that is cheap to know, and always in the same order.
  virtual FileSet Files(const FileFilter& filter) const = 0;
  // The rows of a listed file that are not part of the view, whatever kind of delete took them.
  virtual RowSet DeletedRows(const DataFile& file) const = 0;
  // Costs no more than listing the files, and holds none of them in memory.
  virtual TableTotals Totals() const = 0;
};

using ViewPtr = std::shared_ptr<const TableView>;

}  // namespace lakebed
