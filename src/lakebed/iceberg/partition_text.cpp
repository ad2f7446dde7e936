#include "lakebed/iceberg/partition_text.hpp"

#include "duckdb/common/string_util.hpp"
#include "lakebed/iceberg/values.hpp"
#include "lakebed/storage/partition_path.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::iceberg {

std::string PartitionText(const Transform& transform, const Value& value) {
  constexpr int64_t kEpochYear = 1970;
  if (value.IsNull()) return "null";
  const int64_t units = StoredInteger(value).value_or(0);
  const auto within = [&](int64_t period) { return (units % period + period) % period; };
  switch (transform.kind) {
    case Transform::Kind::kYear:
      return std::to_string(kEpochYear + units);
    case Transform::Kind::kMonth:
      return duckdb::StringUtil::Format("%04d-%02d", kEpochYear + (units - within(12)) / 12, within(12) + 1);
    case Transform::Kind::kHour:
      return duckdb::StringUtil::Format(
          "%s-%02d", FromStoredInteger((units - within(24)) / 24, LogicalType::DATE).ToString(), within(24));
    default:
      return DisplayText(value);
  }
}

std::string PartitionFolder(std::string data_folder, const PartitionSpec& spec, const std::vector<Value>& partition) {
  // Object stores limit a key to 1,024 bytes.
  constexpr size_t kMaxFolderBytes = 600;
  for (size_t i = 0; i < std::min(spec.fields.size(), partition.size()) && data_folder.size() < kMaxFolderBytes; ++i) {
    const PartitionField& field = spec.fields[i];
    data_folder = JoinPath(data_folder, PartitionDirectory(field.name, PartitionText(field.transform, partition[i])));
  }
  return data_folder;
}

}  // namespace lakebed::iceberg
