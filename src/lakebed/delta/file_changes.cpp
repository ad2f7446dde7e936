#include "lakebed/delta/file_changes.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "lakebed/delta/paths.hpp"
#include "lakebed/delta/properties.hpp"
#include "lakebed/delta/stats_reader.hpp"
#include "lakebed/delta/values.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/sums.hpp"
#include "lakebed/parquet/reader.hpp"

namespace lakebed::delta {
namespace {

FileAction ListedAction(const DataFile& file) {
  const std::optional<FileAction> action = OwnedAction::Of(file);
  if (!action) throw Error(ErrorKind::kInvalidInput, "The file ", file.path, " is not part of the table");
  return *action;
}

}  // namespace

FileChanges::FileChanges(const LogFolder& folder, const Definition& definition,
                         const std::vector<const Field*>& clustering, const Change& change, Millis now)
    : folder_(folder), definition_(definition), change_(change), now_(now), stats_(definition, clustering) {
  if (!change.deletions.empty() && definition.metadata.rules.delete_mode != WriteMode::kMergeOnRead) {
    throw Error(ErrorKind::kUnsupported, "This change needs deletion vectors, which the table does not use. Set ",
                kDeletionVectors, " to true first.");
  }
  for (const DataFile& file : change.removed) Remove(file);
  std::unordered_map<std::string_view, size_t> added;
  for (const DataFile& file : change.added) {
    if (!change.deletions.empty()) added.emplace(file.path, adds_.size());
    adds_.push_back(AddOf(file));
  }
  for (const RowDeletion& deletion : change.deletions) {
    if (const auto position = added.find(deletion.file.path); position != added.end()) {
      AttachVector(deletion, adds_[position->second]);
    } else {
      Remove(deletion.file);
      AttachVector(deletion, adds_.emplace_back(AddOf(deletion.file)));
    }
  }
  for (const DataFile& file : change.change_files) change_files_.push_back(NewFileAction(file));
  if (!removes_.empty()) CancelOut();
}

FileAction FileChanges::NewFileAction(const DataFile& file) {
  if (file.partition.size() != definition_.partition_columns.size()) {
    throw Error(ErrorKind::kSchema, "The file ", file.path, " was written for another partitioning than the table's");
  }
  std::string values;
  for (size_t position = 0; position < file.partition.size(); ++position) {
    const Field& column = definition_.partition_columns[position];
    const std::optional<std::string> text = PartitionText(file.partition[position], column.name);
    PackEntry({column.FileName(), text}, values);
  }
  return {.uri = Keep(UriOfPath(folder_.root(), file.path)),
          .size = file.size,
          .time = now_,
          .partition_values = Keep(std::move(values))};
}

FileAction FileChanges::AddOf(const DataFile& file) {
  std::optional<FileAction> action = OwnedAction::Of(file);
  if (!action) {
    action = NewFileAction(file);
    action->stats = Keep(stats_.Write(file));
  } else if (PathOfUri(folder_.root(), action->uri) != file.path) {
    action->uri = Keep(UriOfPath(folder_.root(), file.path));
  }
  if (action->vector && file.deletes_id.empty()) {
    // Bounds and counts may have been tightened to the rows that the vector left.
    action->vector = {};
    if (action->stats.find(R"("tightBounds":false)") == std::string_view::npos) {
      action->stats = Keep(LooseStats("", RowCountOf(*action)));
    }
  }
  action->removes = false;
  action->changes_rows = change_.changes_rows;
  return *action;
}

void FileChanges::Remove(const DataFile& file) {
  FileAction& action = removes_.emplace_back(ListedAction(file));
  action.removes = action.complete = true;
  action.changes_rows = change_.changes_rows;
  action.time = now_;
}

void FileChanges::AttachVector(const RowDeletion& deletion, FileAction& add) {
  add.stats = Keep(LooseStats(add.stats, RowCountOf(add)));
  add.vector = vectors_.Add(deletion.rows | deletion.earlier);
}

// The log forbids adding and removing the same file with the same vector.
void FileChanges::CancelOut() {
  std::string key;
  std::unordered_set<std::string> removed;
  for (const FileAction& action : removes_) removed.insert(KeyOf(folder_.root(), action, key));
  std::erase_if(adds_, [&](const FileAction& action) { return removed.erase(KeyOf(folder_.root(), action, key)) > 0; });
  std::erase_if(removes_,
                [&](const FileAction& action) { return !removed.contains(KeyOf(folder_.root(), action, key)); });
}

int64_t FileChanges::RowCountOf(const FileAction& action) const {
  DataFile file;
  StatsReader(definition_.metadata, {}).Read(action.stats, file);
  if (file.row_count) return *file.row_count;
  return parquet::Summarize(folder_.runtime(), PathOfUri(folder_.root(), action.uri), action.size).row_count;
}

void FileChanges::PlaceVectors(std::string_view location) {
  for (FileAction& action : adds_) {
    if (action.vector && action.vector.location.empty()) action.vector.location = location;
  }
}

void FileChanges::AddAgainWithoutRowIds(const DeltaSnapshot& base) {
  std::string key;
  std::unordered_set<std::string> removed;
  for (const FileAction& action : removes_) removed.insert(KeyOf(folder_.root(), action, key));
  base.VisitAdds(Order::kLog, [&](std::span<const FileAction> actions, BatchPosition) {
    for (const FileAction& action : actions) {
      if (action.base_row_id || removed.contains(KeyOf(folder_.root(), action, key))) continue;
      adds_.emplace_back(copies_.emplace_back(action).action()).changes_rows = false;
    }
  });
}

int64_t FileChanges::AssignRowIds(int64_t high_water_mark, Version version) {
  for (FileAction& action : adds_) {
    if (!action.row_version) action.row_version = version;
    if (action.base_row_id) continue;
    const int64_t rows = RowCountOf(action);
    if (action.stats.empty()) action.stats = Keep(Concat(R"({"numRecords":)", rows, "}"));
    action.base_row_id = high_water_mark + 1;
    high_water_mark += rows;
  }
  return high_water_mark;
}

void FileChanges::AddMetrics(Operation& operation) const {
  const auto set = [&](const std::string& name, size_t number) { operation.metrics.emplace(name, number); };
  if (change_.restore) {
    set("numRemovedFiles", change_.removed.size());
    set("removedFilesSize", TotalSize(change_.removed));
    set("numRestoredFiles", change_.added.size());
    set("restoredFilesSize", TotalSize(change_.added));
    return;
  }
  if (change_.added.empty() && removes_.empty()) return;
  const std::string prefix = operation.name == "MERGE" ? "numTarget" : "num";
  const auto set_total = [&](const char* side, const char* unit, size_t number) {
    set(operation.name == "MERGE" ? prefix + unit + side : prefix + side + unit, number);
  };
  const bool only_adds = removes_.empty() && change_.changes_rows;
  if (operation.name == "WRITE" || operation.name.ends_with("AS SELECT")) {
    set("numFiles", change_.added.size());
    set("numOutputBytes", TotalSize(change_.added));
    if (only_adds) return;
  } else {
    set_total("Added", "Files", change_.added.size());
    set_total("Added", "Bytes", TotalSize(change_.added));
  }
  set_total("Removed", "Files", change_.removed.size());
  set_total("Removed", "Bytes", TotalSize(change_.removed));
  const size_t updated =
      std::ranges::count_if(change_.deletions, [](const RowDeletion& d) { return !d.earlier.isEmpty(); });
  const size_t dropped =
      std::ranges::count_if(change_.removed, [](const DataFile& f) { return !f.deletes_id.empty(); });
  set(prefix + "DeletionVectorsAdded", change_.deletions.size());
  set(prefix + "DeletionVectorsUpdated", updated);
  set(prefix + "DeletionVectorsRemoved", updated + dropped);
  set_total("Added", "ChangeFiles", change_files_.size());
}

void FileChanges::Write(JsonWriter& json) const {
  for (const FileAction& action : removes_) WriteFileAction(json, action);
  for (const FileAction& action : adds_) WriteFileAction(json, action);
  for (const FileAction& action : change_files_) WriteChangeFile(json, action);
}

}  // namespace lakebed::delta
