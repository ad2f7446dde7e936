#include "lakebed/table/row_changes.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "lakebed/model/row_selection.hpp"
#include "lakebed/table/metadata_changes.hpp"

namespace lakebed {

RowChanges::RowChanges(SnapshotPtr from, SnapshotPtr to, FileDifference difference)
    : from_(std::move(from)), to_(std::move(to)) {
  for (DataFile& file : difference.before) {
    ChangedFile& changed = files_[file.path];
    changed.before = std::move(file);
  }
  for (DataFile& file : difference.after) {
    ChangedFile& changed = files_[file.path];
    changed.after = std::move(file);
  }
}

ViewPtr RowChanges::Select(const TableMetadata& metadata, const FileFilter& filter) const {
  FileSet passed;
  for (const auto& [path, file] : files_) {
    const DataFile& listed = file.after ? *file.after : *file.before;
    if (filter.MayMatch(listed)) passed.push_back(listed);
  }
  if (passed.empty()) return nullptr;
  AdaptFiles(passed, to_->metadata(), metadata);

  TableMetadata with_specs = metadata;
  for (const PartitionSpec& spec : to_->metadata().specs) {
    const bool is_new = std::ranges::find(metadata.specs, spec.id, &PartitionSpec::id) == metadata.specs.end();
    if (is_new) with_specs.specs.push_back(spec);
  }
  auto selection = std::make_shared<RowSelection>(std::move(with_specs));
  for (DataFile& file : passed) {
    const auto& [before, after] = files_.at(file.path);
    if (!before || !after) {
      selection->AddFrom(std::move(file), after ? to_ : from_);
    } else if (file.row_count) {
      selection->AddOnly(std::move(file), from_->DeletedRows(*before) ^ to_->DeletedRows(*after));
    } else {
      selection->AddAllBut(std::move(file), from_->DeletedRows(*before) & to_->DeletedRows(*after));
    }
  }
  return selection->empty() ? nullptr : selection;
}

}  // namespace lakebed
