#include <algorithm>
#include <iterator>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "lakebed/iceberg/file_lister.hpp"

namespace lakebed::iceberg {
namespace {

// Whether a filter that was made for `to` can judge the files of `from`.
bool HaveSameTypes(const IcebergSnapshot& from, const IcebergSnapshot& to) {
  if (&from.layout() == &to.layout()) return true;
  std::unordered_map<FieldId, const Field*> fields;
  to.metadata().schema.Visit([&](const Field& field) { fields[field.id] = &field; });
  bool same = true;
  from.metadata().schema.Visit([&](const Field& field) {
    const auto other = fields.find(field.id);
    same &= other == fields.end() || field.type.IsNested() || field.type == other->second->type;
  });
  for (const auto& [id, type] : from.layout().partition_types) {
    const auto other = to.layout().partition_types.find(id);
    same &= other != to.layout().partition_types.end() &&
            std::ranges::equal(type.fields, other->second.fields, {}, &Field::type, &Field::type);
  }
  return same;
}

struct ManifestSplit {
  ManifestRows shared;
  ManifestRows own;
};

ManifestSplit SplitManifests(const ManifestRows& rows, const ManifestRows& others) {
  std::unordered_map<std::string_view, int64_t> other_sequence_numbers;
  for (const ManifestFile* row : others) other_sequence_numbers[row->path] = row->sequence_number;
  ManifestSplit split;
  for (const ManifestFile* row : rows) {
    const auto other = other_sequence_numbers.find(row->path);
    const bool is_shared = other != other_sequence_numbers.end() && other->second == row->sequence_number;
    (is_shared ? split.shared : split.own).push_back(row);
  }
  return split;
}

void AppendMissing(const DeleteIndex& index, const DeleteIndex& other, DeleteFiles& missing) {
  std::unordered_map<uint64_t, int64_t> known;
  for (const auto& file : other.files()) known[file->fingerprint] = file->sequence_number;
  std::ranges::copy_if(index.files(), std::back_inserter(missing), [&](const auto& file) {
    const auto found = known.find(file->fingerprint);
    return found == known.end() || found->second != file->sequence_number;
  });
}

void DropCommonFiles(FileDifference& difference) {
  std::unordered_map<std::string_view, std::string_view> deletes_before;
  for (const DataFile& file : difference.before) deletes_before[file.path] = file.deletes_id;
  std::unordered_set<std::string> common;
  std::erase_if(difference.after, [&](const DataFile& file) {
    const auto found = deletes_before.find(file.path);
    const bool is_common = found != deletes_before.end() && found->second == file.deletes_id;
    if (is_common) common.insert(file.path);
    return is_common;
  });
  std::erase_if(difference.before, [&](const DataFile& file) { return common.contains(file.path); });
}

// The files of one snapshot that the other may not have, or may have with other deletes.
FileSet Suspects(const FileLister& lister, const ManifestSplit& data, const DeleteIndex& deletes,
                 const DeleteIndex* changed_deletes) {
  FileSet files = changed_deletes ? lister.ReadFiles(data.shared, deletes, changed_deletes) : FileSet();
  std::ranges::move(lister.ReadFiles(data.own, deletes), std::back_inserter(files));
  return files;
}

// Manifests are immutable, so one that both snapshots list is opened only if the deletes differ.
FileDifference CompareManifests(const FileLister& from, const FileLister& to) {
  const ManifestSplit from_data = SplitManifests(from.DataManifests(), to.DataManifests());
  const ManifestSplit to_data = SplitManifests(to.DataManifests(), from.DataManifests());
  const ManifestRows from_rows = from.DeleteManifests();
  const ManifestRows to_rows = to.DeleteManifests();
  const bool same_deletes = from_rows.size() == to_rows.size() && SplitManifests(from_rows, to_rows).own.empty();
  if (same_deletes && from_data.own.empty() && to_data.own.empty()) return {};

  const DeleteIndex from_deletes = same_deletes && from_data.own.empty() ? DeleteIndex() : from.ReadDeletes(from_rows);
  const DeleteIndex to_deletes = to.ReadDeletes(to_rows);
  DeleteFiles changed;
  if (!same_deletes) {
    AppendMissing(from_deletes, to_deletes, changed);
    AppendMissing(to_deletes, from_deletes, changed);
  }
  const DeleteIndex changed_index(std::move(changed));
  const DeleteIndex* touched_by = changed_index.files().empty() ? nullptr : &changed_index;
  FileDifference difference{Suspects(from, from_data, from_deletes, touched_by),
                            Suspects(to, to_data, to_deletes, touched_by)};
  DropCommonFiles(difference);
  return difference;
}

}  // namespace

FileDifference CompareSnapshots(const IcebergSnapshot* from, const IcebergSnapshot& to, const FileFilter& filter) {
  if (from == nullptr) return {.after = to.Files(filter)};
  const FileFilter statistics_only(to.metadata(), Predicate(), filter.fields());
  if (!HaveSameTypes(*from, to)) {
    // The caller judges statistics in the types of `to`, so the other side gets none.
    FileDifference difference{from->Files(FileFilter()), to.Files(statistics_only)};
    DropCommonFiles(difference);
    return difference;
  }
  // A file that both have must pass on both sides or on neither, so both must know the fields that decide it.
  const auto is_known = [&](FieldId id) { return from->metadata().schema.Find(id) != nullptr; };
  const FileFilter& usable = std::ranges::all_of(filter.fields(), is_known) ? filter : statistics_only;
  return CompareManifests(FileLister(*from, usable), FileLister(to, usable));
}

}  // namespace lakebed::iceberg
