#include "support/toy_engine.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "lakebed/catalog/sweepable_files.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/table/sweep.hpp"

namespace lakebed::test {
namespace {

constexpr std::string_view kToyMagic = "TOY1";

FieldId KeyOf(const TableMetadata& metadata) { return metadata.schema.fields[0].id; }

Predicate BoundsOf(const TableMetadata& metadata, KeyRange range) {
  if (range.low == INT64_MIN && range.high == INT64_MAX) return {};
  return Predicate::And({Predicate::On(KeyOf(metadata), Predicate::Op::kGreaterOrEqual, {Value::BIGINT(range.low)}),
                         Predicate::On(KeyOf(metadata), Predicate::Op::kLessOrEqual, {Value::BIGINT(range.high)})});
}

FileSet FilesIn(const TableView& view, KeyRange range) {
  return view.Files(FileFilter(view.metadata(), BoundsOf(view.metadata(), range)));
}

// The file's live rows, by position.
std::map<uint64_t, Row> LiveRowsOf(Storage& storage, const TableView& view, const DataFile& file) {
  std::string bytes(file.size, '\0');
  storage.ReadAt(file.path, 0, bytes);
  const RowSet deleted = view.DeletedRows(file);
  std::map<uint64_t, Row> rows;
  for (uint64_t position = 0; position < bytes.size() / sizeof(Row); ++position) {
    if (deleted.contains(position)) continue;
    std::memcpy(&rows[position], &bytes[kToyMagic.size() + position * sizeof(Row)], sizeof(Row));
  }
  return rows;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Row& row) {
  return out << "(" << row.key << ", " << row.value << ", " << row.tag << ")";
}

TableMetadata ToyMetadata(Properties properties, bool partitioned_by_key) {
  TableMetadata metadata;
  metadata.schema = Schema::Of({Field::Of("key", LogicalType::BIGINT), Field::Of("value", LogicalType::BIGINT),
                                Field::Of("tag", LogicalType::BIGINT)});
  metadata.properties = std::move(properties);
  if (partitioned_by_key) metadata.spec.fields.push_back({.source_id = KeyOf(metadata)});
  return metadata;
}

bool IsToyFile(Storage& storage, const std::string& path) {
  return storage.Read(path, INT64_MAX).value_or("").starts_with(kToyMagic);
}

Rows ReadRows(Storage& storage, const TableView& view, KeyRange range) {
  Rows rows;
  for (const DataFile& file : FilesIn(view, range)) {
    for (const auto& [position, row] : LiveRowsOf(storage, view, file)) {
      if (range.Holds(row)) rows.push_back(row);
    }
  }
  std::ranges::sort(rows);
  return rows;
}

void ToyEngine::RecordRead(KeyRange range) {
  transaction_.RecordRead(
      {BoundsOf(transaction_.view()->metadata(), range),
       [&storage = storage_, range](const ViewPtr& rows) { return !ReadRows(storage, *rows, range).empty(); }});
}

Rows ToyEngine::Select(KeyRange range) {
  RecordRead(range);
  return ReadRows(storage_, *transaction_.view(), range);
}

Rows ToyEngine::SelectVersion(Version version) {
  Format& format = *transaction_.table().format;
  const SnapshotPtr snapshot = format.AtVersion(version);
  transaction_.Hold(snapshot->ordinal());
  if (format.WhatOutlived(*snapshot)) throw Error(ErrorKind::kVersionNotFound, "Version ", version, " was given up");
  held_versions_.push_back(version);
  return ReadRows(storage_, *snapshot);
}

FileSet ToyEngine::WriteFiles(const Rows& rows) {
  const ViewPtr view = transaction_.view();
  const TableMetadata& metadata = view->metadata();
  const bool is_partitioned = !metadata.spec.fields.empty();
  std::map<int64_t, Rows> groups;
  for (const Row& row : rows) groups[is_partitioned ? row.key : 0].push_back(row);

  FileSet files;
  for (const auto& [key, group] : groups) {
    DataFile file{.row_count = std::ssize(group), .spec_id = metadata.spec.id};
    if (is_partitioned) file.partition = {Value::BIGINT(key)};
    const auto [lowest, highest] = std::ranges::minmax(group);
    file.stats[KeyOf(metadata)] = {Value::BIGINT(lowest.key), Value::BIGINT(highest.key), 0, {}, file.row_count};
    std::string bytes(kToyMagic);
    bytes.append(reinterpret_cast<const char*>(group.data()), group.size() * sizeof(Row));
    file.size = std::ssize(bytes);
    file.path = transaction_.NewFilePath(file.partition);
    storage_.Write(file.path, bytes);
    files.push_back(std::move(file));
  }
  return files;
}

void ToyEngine::Insert(const Rows& rows) {
  const bool has_null = std::ranges::find(rows, kNullValue, &Row::value) != rows.end();
  if (has_null && transaction_.view()->metadata().schema.fields[1].required) {
    throw Error(ErrorKind::kConstraint, "NULL in the column value");
  }
  transaction_.AddFiles(WriteFiles(rows));
}

void ToyEngine::ChangeUnread(KeyRange range, const Edit& edit) {
  const ViewPtr view = transaction_.view();
  Rows written;
  for (const DataFile& file : FilesIn(*view, range)) {
    RowSet changed;
    Rows untouched;
    for (const auto& [position, row] : LiveRowsOf(storage_, *view, file)) {
      const std::optional<Row> edited = range.Holds(row) ? edit(row) : row;
      if (edited == row) {
        untouched.push_back(row);
        continue;
      }
      changed.add(position);
      if (edited) written.push_back(*edited);
    }
    if (view->metadata().rules.delete_mode == WriteMode::kMergeOnRead) {
      transaction_.DeleteRows(file, changed);
    } else if (!changed.isEmpty()) {
      transaction_.RemoveFiles({file});
      written.insert(written.end(), untouched.begin(), untouched.end());
    }
  }
  Insert(written);
}

void ToyEngine::Change(KeyRange range, const Edit& edit) {
  RecordRead(range);
  ChangeUnread(range, edit);
}

void ToyEngine::Delete(KeyRange range) {
  Change(range, [](Row) { return std::nullopt; });
}

void ToyEngine::Overwrite(const Rows& rows) {
  transaction_.RecordRead({});
  transaction_.RemoveFiles(transaction_.view()->Files(FileFilter()));
  Insert(rows);
}

void ToyEngine::Compact() {
  const ViewPtr view = transaction_.view();
  transaction_.RewriteFiles(view->Files(FileFilter()), WriteFiles(ReadRows(storage_, *view)));
}

SweepPlan ToyEngine::Vacuum(std::optional<Millis> retention, const std::string& message) {
  const Table& table = transaction_.table();
  const Millis kept = retention.value_or(transaction_.base()->metadata().rules.retention);
  Sweep sweep(transaction_, {}, SweepPolicy::Retaining(kept, table.runtime.Now()),
              [&] { return SweepableFiles(table); });
  return sweep.Run({.name = "VACUUM", .message = message});
}

void ToyEngine::Alter(const std::function<void(TableMetadata&)>& alter) {
  TableMetadata metadata = transaction_.view()->metadata();
  alter(metadata);
  transaction_.SetMetadata(std::move(metadata));
}

}  // namespace lakebed::test
