#include "lakebed/delta/stats_writer.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "lakebed/delta/properties.hpp"
#include "lakebed/delta/stats_reader.hpp"
#include "lakebed/delta/values.hpp"
#include "lakebed/model/bounds.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::delta {
namespace {

constexpr int64_t kDefaultIndexedColumns = 32;

// An object that nests as the fields do, with what `value_of` gives for each leaf. Empty when all of that is NULL.
std::string StatsSection(const std::vector<Field>& fields, const std::function<Value(const Field&)>& value_of) {
  JsonWriter json;
  json.BeginObject();
  for (const Field& field : fields) {
    if (field.type.id() == LogicalTypeId::STRUCT) {
      const std::string members = StatsSection(field.children, value_of);
      if (!members.empty()) json.Key(field.FileName()).Raw(members);
    } else if (const Value value = value_of(field); !value.IsNull()) {
      WriteValue(json.Key(field.FileName()), value);
    }
  }
  return json.text().size() > 1 ? json.EndObject().Take() : "";
}

Value RoundToMillis(const Value& bound, bool upper) {
  const auto micros = bound.GetValueUnsafe<int64_t>();
  const int64_t excess = (micros % 1000 + 1000) % 1000;
  const int64_t rounded = micros - excess + (upper && excess > 0 ? 1000 : 0);
  return bound.type().id() == LogicalTypeId::TIMESTAMP ? Value::TIMESTAMP(duckdb::timestamp_t(rounded))
                                                       : Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(rounded));
}

}  // namespace

StatsWriter::StatsWriter(const Definition& definition, const std::vector<const Field*>& clustering)
    : definition_(definition),
      prefix_length_(std::max<int64_t>(
          1,
          NumberProperty(definition.metadata.properties, kStringPrefixLength).value_or(kDefaultStringPrefixLength))) {
  const TableMetadata& metadata = definition.metadata;
  int64_t unlimited = std::numeric_limits<int64_t>::max();
  for (const Field* field : clustering) Choose(*field, unlimited);
  if (const auto listed = metadata.properties.find(kStatsColumns); listed != metadata.properties.end()) {
    for (const std::vector<std::string>& names : ParseColumnList(listed->second)) {
      if (const Field* field = FindMember(metadata.schema, names, false)) Choose(*field, unlimited);
    }
    return;
  }
  int64_t budget = NumberProperty(metadata.properties, kIndexedColumns).value_or(kDefaultIndexedColumns);
  for (const Field& field : metadata.schema.fields) Choose(field, budget < 0 ? unlimited : budget);
}

void StatsWriter::Choose(const Field& field, int64_t& budget) {
  if (std::ranges::count(definition_.partition_columns, field.id, &Field::id) > 0) return;
  if (field.type.id() == LogicalTypeId::STRUCT) {
    for (const Field& member : field.children) Choose(member, budget);
  } else if (budget > 0) {
    --budget;
    if (!field.type.IsNested()) chosen_.insert(field.id);
  }
}

Value StatsWriter::Bound(const Field& field, const ColumnStats& stats, bool upper) const {
  Value bound = upper ? stats.upper : stats.lower;
  // The column may have been widened since the file was written, in the same transaction.
  if (!bound.IsNull() && bound.type() != field.type) bound = bound.DefaultTryCastAs(field.type).value_or(Value());
  if (bound.IsNull() || !IsInCommonEra(bound)) return Value();
  switch (field.type.id()) {
    case LogicalTypeId::BOOLEAN:
    case LogicalTypeId::BLOB:
      return Value();
    case LogicalTypeId::FLOAT:
    case LogicalTypeId::DOUBLE:
      return stats.nan_count == 0 && std::isfinite(bound.GetValue<double>()) ? bound : Value();
    case LogicalTypeId::VARCHAR:
      return upper ? TruncateUpperBound(bound, prefix_length_) : TruncateLowerBound(bound, prefix_length_);
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_TZ:
      bound = RoundToMillis(bound, upper);
      return IsInCommonEra(bound) ? bound : Value();
    default:
      return bound;
  }
}

std::string StatsWriter::Write(const DataFile& file) const {
  JsonWriter json;
  json.BeginObject().Key("numRecords").Int(file.row_count.value());
  const auto section = [&](const char* key, const std::function<Value(const Field&, const ColumnStats&)>& value_of) {
    const std::string members = StatsSection(definition_.metadata.schema.fields, [&](const Field& field) {
      const auto stats = file.stats.find(field.id);
      return stats != file.stats.end() && chosen_.contains(field.id) ? value_of(field, stats->second) : Value();
    });
    json.Key(key).Raw(members.empty() ? "{}" : members);
  };
  bool bounds_floats = false;
  section("minValues", [&](const Field& field, const ColumnStats& stats) { return Bound(field, stats, false); });
  section("maxValues", [&](const Field& field, const ColumnStats& stats) {
    bounds_floats |= field.type.IsFloating();
    return Bound(field, stats, true);
  });
  section("nullCount", [](const Field&, const ColumnStats& stats) {
    return stats.null_count ? Value::BIGINT(*stats.null_count) : Value();
  });
  if (bounds_floats) json.Key(kNanFreeKey).Bool(true);
  return json.EndObject().Take();
}

std::string LooseStats(std::string_view stats, int64_t row_count) {
  JsonWriter json;
  json.BeginObject().Key("numRecords").Int(row_count);
  try {
    for (const auto& [key, value] : SplitJsonObject(stats.empty() ? "{}" : stats, "")) {
      if (key != "numRecords" && key != "tightBounds") json.Key(key).Raw(value);
    }
  } catch (const Error&) {
    // Statistics that no reader understands are dropped.
  }
  return json.Key("tightBounds").Bool(false).EndObject().Take();
}

}  // namespace lakebed::delta
