#include "lakebed/model/sql_values.hpp"

#include <algorithm>
#include <utility>

#include "duckdb/common/types/timestamp.hpp"

namespace lakebed {

LogicalType TextList() { return LogicalType::LIST(LogicalType::VARCHAR); }

LogicalType TextMap() { return LogicalType::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR); }

Value IntegerValue(std::optional<int64_t> number) {
  return number ? Value::BIGINT(*number) : Value(LogicalType::BIGINT);
}

Value TextOrNull(const std::string& text) { return text.empty() ? Value(LogicalType::VARCHAR) : Value(text); }

Value TextListValue(const std::vector<std::string>& texts) {
  return Value::LIST(LogicalType::VARCHAR, duckdb::vector<Value>(texts.begin(), texts.end()));
}

Value PropertiesValue(const Properties& properties) {
  duckdb::vector<Value> keys;
  duckdb::vector<Value> values;
  for (const auto& [key, value] : properties) {
    keys.emplace_back(key);
    values.emplace_back(value);
  }
  return Value::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR, std::move(keys), std::move(values));
}

duckdb::timestamp_tz_t ToTimestamp(Millis time) {
  constexpr Millis kFarthest = Millis{1} << 52;
  return duckdb::timestamp_tz_t(std::clamp(time, -kFarthest, kFarthest) * 1000);
}

Value TimeValue(Millis time) { return Value::TIMESTAMPTZ(ToTimestamp(time)); }

std::string TimeText(Millis time) {
  return duckdb::Timestamp::ToString(duckdb::timestamp_t(ToTimestamp(time).value)) + " UTC";
}

}  // namespace lakebed
