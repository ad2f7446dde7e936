#pragma once

#include <string>
#include <unordered_map>
#include <utility>

#include "lakebed/model/table_view.hpp"

namespace lakebed {

// A view of chosen rows of chosen files, read with a given schema. Fill it, then share it.
class RowSelection : public TableView {
 public:
  explicit RowSelection(TableMetadata metadata) : metadata_(std::move(metadata)) {}

  // Each path may be added once.
  void AddAllBut(DataFile file, RowSet excluded);
  // The file's `row_count` must be known. Adds nothing for an empty set.
  void AddOnly(DataFile file, const RowSet& rows);
  // The rows that the file has in `source`, whose deletes are read only if the file is.
  void AddFrom(DataFile file, ViewPtr source);

  bool empty() const { return files_.empty(); }

  const TableMetadata& metadata() const override { return metadata_; }
  FileSet Files(const FileFilter& filter) const override;
  RowSet DeletedRows(const DataFile& file) const override;
  TableTotals Totals() const override;

 private:
  TableMetadata metadata_;
  FileSet files_;
  std::unordered_map<std::string, RowSet> excluded_;
  std::unordered_map<std::string, ViewPtr> sources_;
};

}  // namespace lakebed
