#include "lakebed/table/draft.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "lakebed/model/error.hpp"

namespace lakebed {
namespace {

int64_t CountDeleted(const RowDeletion& deletion) {
  return static_cast<int64_t>(deletion.rows.cardinality() + deletion.earlier.cardinality());
}

}  // namespace

bool Draft::BringsFilesBack() const {
  return std::ranges::any_of(added_, [](const auto& entry) { return entry.second.origin != nullptr; });
}

bool Draft::TakesAway() const {
  return !removed.empty() || std::ranges::any_of(deletions, [&](const auto& entry) { return !Adds(entry.first); });
}

void Draft::Add(DataFile file) {
  has_added_rows = true;
  const size_t position = added_.empty() ? 0 : added_.rbegin()->first + 1;
  if (!positions_.emplace(file.path, position).second) {
    throw Error(ErrorKind::kInvalidInput, "The transaction adds the file ", file.path, " twice");
  }
  added_.emplace(position, std::move(file));
}

void Draft::Remove(DataFile file) {
  has_deleted_rows = true;
  if (auto deletion = deletions.extract(file.path)) file = std::move(deletion.mapped().file);
  if (const auto position = positions_.extract(file.path)) {
    added_.erase(position.mapped());
    return;
  }
  const std::string path = file.path;
  removed.emplace(path, std::move(file));
}

void Draft::Delete(RowDeletion deletion) {
  has_deleted_rows = true;
  const std::string path = deletion.file.path;
  if (removed.contains(path) && !Adds(path)) return;
  auto entry = deletions.find(path);
  if (entry == deletions.end()) {
    entry = deletions.emplace(path, std::move(deletion)).first;
  } else {
    entry->second.rows |= deletion.rows;
  }
  RowDeletion& merged = entry->second;
  merged.rows -= merged.earlier;
  if (merged.rows.isEmpty()) {
    deletions.erase(entry);
  } else if (merged.file.row_count == CountDeleted(merged)) {
    Remove(merged.file);
  }
}

void Draft::SetMetadata(TableMetadata admitted) {
  if (HasFileChanges() && admitted.rules.change_feed != metadata().rules.change_feed) feed_has_gap_ = true;
  if (AddsFiles()) {
    FileSet files;
    for (const auto& [position, file] : added_) files.push_back(file);
    AdaptFiles(files, metadata(), admitted);
    for (DataFile& file : files) {
      if (const auto deletion = deletions.find(file.path); deletion != deletions.end()) deletion->second.file = file;
      DataFile& stored = added_.at(positions_.at(file.path));
      stored = std::move(file);
    }
  }
  new_metadata = std::make_shared<const TableMetadata>(std::move(admitted));
}

void Draft::StartOver(TableMetadata admitted) {
  FileSet files = base ? base->Files(FileFilter()) : FileSet();
  added_.clear();
  positions_.clear();
  deletions.clear();
  change_files.clear();
  removed.clear();
  for (DataFile& file : files) Remove(std::move(file));
  starts_over_ = true;
  feed_has_gap_ = !removed.empty();
  only_moves_rows = false;
  SetMetadata(std::move(admitted));
}

Change Draft::ToChange() const {
  Change change;
  if (restored) {
    change.restore = restored->version();
    return change;
  }
  change.ref_edit = ref_edit;
  change.maintenance = maintenance;
  if (new_metadata) change.metadata = *new_metadata;
  for (const auto& [position, file] : added_) change.added.push_back(file);
  for (const auto& [path, file] : removed) change.removed.push_back(file);
  for (const auto& [path, deletion] : deletions) change.deletions.push_back(deletion);
  if (HasFileChanges() && !feed_has_gap_) change.change_files = change_files;
  change.changes_rows = !only_moves_rows && !maintenance;
  change.batch = batch;
  return change;
}

FileSet Draft::Files(const FileFilter& filter) const {
  FileSet files = BaseFiles(filter);
  std::erase_if(files, [&](const DataFile& file) { return removed.contains(file.path); });
  for (const auto& [position, file] : added_) {
    if (filter.MayMatch(file)) files.push_back(file);
  }
  if (!deletions.empty()) {
    for (DataFile& file : files) file = WithDeletion(std::move(file));
  }
  return files;
}

// The filter was made for our metadata, whose field ids and types `base` may not know.
FileSet Draft::BaseFiles(const FileFilter& filter) const {
  if (!base || starts_over_) return {};
  const TableMetadata& old = base->metadata();
  const auto is_known = [&](FieldId id) { return old.schema.Find(id) != nullptr; };
  if (!alters || (KeepsFieldTypes(old.schema, metadata().schema) && std::ranges::all_of(filter.fields(), is_known))) {
    return base->Files(filter);
  }
  std::vector<FieldId> primitives;
  old.schema.Visit([&](const Field& field) {
    if (field.children.empty() && !filter.fields().empty()) primitives.push_back(field.id);
  });
  FileSet files = base->Files(FileFilter(old, Predicate(), primitives));
  AdaptFiles(files, old, metadata());
  std::erase_if(files, [&](const DataFile& file) { return !filter.MayMatch(file); });
  return files;
}

DataFile Draft::WithDeletion(DataFile file) const {
  if (const auto deletion = deletions.find(file.path); deletion != deletions.end()) {
    static std::atomic<uint64_t> listings = 0;
    file.deletes_id = "uncommitted " + std::to_string(++listings);
    file.deleted_count = CountDeleted(deletion->second);
  }
  return file;
}

RowSet Draft::DeletedRows(const DataFile& file) const {
  if (const auto deletion = deletions.find(file.path); deletion != deletions.end()) {
    return deletion->second.rows | deletion->second.earlier;
  }
  return Adds(file.path) ? RowSet() : base->DeletedRows(file);
}

TableTotals Draft::Totals() const {
  const bool keeps_base = base && !starts_over_;
  TableTotals totals = keeps_base ? base->Totals() : TableTotals{.rows = 0};
  const auto add_rows = [&](std::optional<int64_t> rows, int64_t sign) {
    totals.rows = totals.rows && rows ? std::optional(*totals.rows + sign * *rows) : std::nullopt;
  };
  const auto add_file = [&](const DataFile& file, int64_t sign) {
    totals.files += sign;
    totals.bytes += sign * file.size;
    add_rows(file.LiveRows(), sign);
  };
  for (const auto& [position, file] : added_) add_file(file, 1);
  for (const auto& [path, file] : removed) {
    if (keeps_base) add_file(file, -1);
  }
  for (const auto& [path, deletion] : deletions) add_rows(deletion.rows.cardinality(), -1);
  return totals;
}

}  // namespace lakebed
