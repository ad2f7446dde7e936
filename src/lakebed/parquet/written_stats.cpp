#include "lakebed/parquet/written_stats.hpp"

#include <string>

#include "duckdb/common/string_util.hpp"

namespace lakebed::parquet {
namespace {

using Reported = duckdb::case_insensitive_map_t<Value>;

std::optional<int64_t> ReportedCount(const Reported& reported, const char* name) {
  const auto found = reported.find(name);
  return found == reported.end() ? std::nullopt : std::optional(found->second.GetValue<int64_t>());
}

Value BlobOfHex(const std::string& hex) {
  std::string bytes(hex.size() / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<char>(duckdb::StringUtil::GetHexValue(hex[2 * i]) * 16 +
                                 duckdb::StringUtil::GetHexValue(hex[2 * i + 1]));
  }
  return Value::BLOB_RAW(bytes);
}

// `zero` replaces a floating-point zero of either sign, since other engines order the two.
Value ReportedBound(const Reported& reported, const char* name, const LogicalType& type, double zero) {
  const auto found = reported.find(name);
  if (found == reported.end() || type.id() == LogicalTypeId::GEOMETRY) return Value();
  if (type.id() == LogicalTypeId::BLOB) return BlobOfHex(duckdb::StringValue::Get(found->second));
  Value bound = found->second.DefaultTryCastAs(type).value_or(Value());
  if (type.IsFloating() && !bound.IsNull() && bound.GetValue<double>() == 0) return Value(zero).DefaultCastAs(type);
  return bound;
}

void CollectStats(const std::vector<Field>& fields, const std::string& prefix,
                  const duckdb::CopyFunctionFileStatistics& written, FileStats& result) {
  for (const Field& field : fields) {
    const std::string path = prefix + '"' + duckdb::StringUtil::Replace(field.FileName(), "\"", "\"\"") + '"';
    if (field.type.id() == LogicalTypeId::STRUCT) CollectStats(field.children, path + '.', written, result);
    const auto found = written.column_statistics.find(path);
    if (field.type.IsNested() || found == written.column_statistics.end()) continue;
    const Reported& reported = found->second;
    result[field.id] = {.lower = ReportedBound(reported, "min", field.type, -0.0),
                        .upper = ReportedBound(reported, "max", field.type, 0.0),
                        .null_count = ReportedCount(reported, "null_count"),
                        .nan_count = ReportedCount(reported, "nan_count"),
                        .value_count = ReportedCount(reported, "num_values")};
  }
}

}  // namespace

FileStats TypedStats(const Schema& schema, const duckdb::CopyFunctionFileStatistics& written) {
  FileStats stats;
  CollectStats(schema.fields, "", written, stats);
  return stats;
}

}  // namespace lakebed::parquet
