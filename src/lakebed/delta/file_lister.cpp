#include "lakebed/delta/file_lister.hpp"

#include <algorithm>
#include <memory>

#include "duckdb/common/string_util.hpp"
#include "lakebed/delta/paths.hpp"
#include "lakebed/delta/values.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::delta {
namespace {

// Empty for NULL.
std::string_view PartitionEntry(std::string_view map, const std::string& column) {
  while (!map.empty()) {
    const PackedEntry entry = TakeEntry(map);
    if (duckdb::StringUtil::CIEquals(entry.key.data(), entry.key.size(), column.data(), column.size())) {
      return entry.value.value_or("");
    }
  }
  return {};
}

}  // namespace

FileLister::FileLister(const std::string& root, const Definition& definition, const FileFilter& filter)
    : root_(root), definition_(definition), filter_(filter), stats_(definition.metadata, filter.fields()) {
  candidate_.partition.resize(definition.partition_columns.size());
}

void FileLister::List(const FileAction& action, FileSet& files) {
  ReadPartition(action);
  stats_.Read(action.stats, candidate_);
  if (!filter_.MayMatch(candidate_)) return;
  DataFile& file = files.emplace_back(candidate_);
  file.path = PathOfUri(root_, action.uri);
  file.size = action.size;
  if (action.vector) {
    file.deletes_id = action.vector.Id();
    file.deleted_count = action.vector.cardinality;
  }
  file.first_row_id = action.base_row_id;
  file.sequence_number = action.row_version;
  file.origin = std::make_shared<const OwnedAction>(action);
}

void FileLister::ReadPartition(const FileAction& action) {
  if (candidate_.partition.empty() || candidate_partition_ == action.partition_values) return;
  candidate_partition_ = action.partition_values;
  for (size_t position = 0; position < candidate_.partition.size(); ++position) {
    const Field& column = definition_.partition_columns[position];
    const std::string_view text = PartitionEntry(action.partition_values, column.FileName());
    Value& value = candidate_.partition[position];
    value = text.empty() ? Value(column.type) : ParseValue(text, column.type);
    // Early writers took the value from the directory's name.
    if (value.IsNull() && !text.empty() && text != "__HIVE_DEFAULT_PARTITION__") {
      throw Error(ErrorKind::kCorrupt, "The log of ", root_, " is damaged: the file ", action.uri, " has the value '",
                  text, "' for partition column \"", column.name, "\" of type ", column.type.ToString());
    }
  }
}

}  // namespace lakebed::delta
