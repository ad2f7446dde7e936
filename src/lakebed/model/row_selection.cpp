#include "lakebed/model/row_selection.hpp"

#include <atomic>

#include "lakebed/model/error.hpp"

namespace lakebed {

void RowSelection::AddAllBut(DataFile file, RowSet excluded) {
  static std::atomic<uint64_t> selections = 0;
  file.deleted_count = static_cast<int64_t>(excluded.cardinality());
  file.deletes_id = excluded.isEmpty() ? "" : Concat("selection ", ++selections);
  if (!excluded.isEmpty()) excluded_.emplace(file.path, std::move(excluded));
  files_.push_back(std::move(file));
}

void RowSelection::AddOnly(DataFile file, const RowSet& rows) {
  if (rows.isEmpty()) return;
  RowSet excluded;
  excluded.addRange(0, file.row_count.value());
  excluded -= rows;
  AddAllBut(std::move(file), std::move(excluded));
}

void RowSelection::AddFrom(DataFile file, ViewPtr source) {
  sources_.emplace(file.path, std::move(source));
  files_.push_back(std::move(file));
}

FileSet RowSelection::Files(const FileFilter& filter) const {
  FileSet files;
  for (const DataFile& file : files_) {
    if (filter.MayMatch(file)) files.push_back(file);
  }
  return files;
}

RowSet RowSelection::DeletedRows(const DataFile& file) const {
  if (const auto source = sources_.find(file.path); source != sources_.end()) return source->second->DeletedRows(file);
  const auto excluded = excluded_.find(file.path);
  return excluded == excluded_.end() ? RowSet() : excluded->second;
}

TableTotals RowSelection::Totals() const {
  TableTotals totals{.files = static_cast<int64_t>(files_.size()), .bytes = 0, .rows = 0};
  for (const DataFile& file : files_) {
    totals.bytes += file.size;
    const auto rows = file.LiveRows();
    totals.rows = totals.rows && rows ? std::optional(*totals.rows + *rows) : std::nullopt;
  }
  return totals;
}

}  // namespace lakebed
