#include "lakebed/table/row_difference.hpp"

#include <string_view>
#include <unordered_map>
#include <utility>

#include "lakebed/parquet/reader.hpp"

namespace lakebed {

int64_t CountOf(const std::vector<FileRows>& files) {
  uint64_t rows = 0;
  for (const FileRows& each : files) rows += each.rows.cardinality();
  return static_cast<int64_t>(rows);
}

RowSet AllRows(Runtime& runtime, DataFile& file) {
  if (!file.row_count) file.row_count = parquet::Summarize(runtime, file.path, file.size).row_count;
  RowSet rows;
  rows.addRange(0, static_cast<uint64_t>(*file.row_count));
  return rows;
}

RowDifference DifferRows(const Table& table, const Snapshot* from, const Snapshot& to) {
  FileDifference files = table.format->Compare(from, to, FileFilter());
  RowDifference difference;
  // Most files need no reading, and are not worth a thread.
  std::vector<std::pair<const Snapshot*, FileRows*>> to_read;
  const auto list = [&](const Snapshot* snapshot, FileSet& listed, std::vector<FileRows>& side) {
    side.reserve(listed.size());
    for (DataFile& file : listed) {
      FileRows& entry = side.emplace_back(FileRows{std::move(file), {}});
      if (entry.file.row_count && entry.file.deletes_id.empty()) {
        entry.rows = AllRows(table.runtime, entry.file);
      } else {
        to_read.emplace_back(snapshot, &entry);
      }
    }
  };
  list(from, files.before, difference.removed);
  list(&to, files.after, difference.added);
  const auto read = [&](size_t i) {
    auto [snapshot, entry] = to_read[i];
    entry->rows = AllRows(table.runtime, entry->file) - snapshot->DeletedRows(entry->file);
  };
  table.runtime.ParallelFor(to_read.size(), read, table.runtime.storage().IsRemote(table.format->root()));

  std::unordered_map<std::string_view, RowSet*> earlier;
  for (FileRows& entry : difference.removed) earlier.emplace(entry.file.path, &entry.rows);
  for (FileRows& entry : difference.added) {
    if (const auto found = earlier.find(entry.file.path); found != earlier.end()) {
      const RowSet shared = entry.rows & *found->second;
      entry.rows -= shared;
      *found->second -= shared;
    }
  }
  for (auto* side : {&difference.removed, &difference.added}) {
    std::erase_if(*side, [](const FileRows& entry) { return entry.rows.isEmpty(); });
  }
  return difference;
}

}  // namespace lakebed
