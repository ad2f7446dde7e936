#include "lakebed/delta/values.hpp"

#include <array>
#include <cmath>

#include "duckdb/common/operator/decimal_cast_operators.hpp"
#include "duckdb/common/string_util.hpp"
#include "duckdb/common/types/date.hpp"
#include "duckdb/common/types/timestamp.hpp"
#include "duckdb/function/cast/default_casts.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::delta {
namespace {

template <typename T>
Value NumberValue(std::string_view text, const LogicalType& type) {
  const std::optional<T> number = ParseNumber<T>(text);
  return number ? Value::CreateValue(*number) : Value(type);
}

Value DecimalValue(std::string_view text, const LogicalType& type) {
  const uint8_t width = duckdb::DecimalType::GetWidth(type);
  const uint8_t scale = duckdb::DecimalType::GetScale(type);
  std::string error;
  duckdb::CastParameters parameters(false, &error);
  duckdb::hugeint_t digits;
  if (!duckdb::TryCastToDecimal::Operation(duckdb::string_t(text.data(), text.size()), digits, parameters, width,
                                           scale)) {
    return Value(type);
  }
  return type.InternalType() == duckdb::PhysicalType::INT128
             ? Value::DECIMAL(digits, width, scale)
             : Value::DECIMAL(static_cast<int64_t>(digits.lower), width, scale);
}

Value DateValue(std::string_view text) {
  duckdb::date_t date{};
  duckdb::idx_t end = 0;
  bool special = false;
  const auto result = duckdb::Date::TryConvertDate(text.data(), text.size(), end, date, special);
  return result == duckdb::DateCastResult::SUCCESS ? Value::DATE(date) : Value(LogicalType::DATE);
}

Value TimestampValue(std::string_view text, const LogicalType& type) {
  const bool zoned = type.id() == LogicalTypeId::TIMESTAMP_TZ;
  duckdb::timestamp_t time{};
  if (duckdb::Timestamp::TryConvertTimestamp(text.data(), text.size(), time, zoned) !=
      duckdb::TimestampCastResult::SUCCESS) {
    return Value(type);
  }
  return zoned ? Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(time.value)) : Value::TIMESTAMP(time);
}

template <typename T>
std::string FloatText(T number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  std::array<char, 32> digits{};
  const std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

// ISO 8601, with `separator` before the time, and at least milliseconds.
std::string TimestampText(const Value& value, char separator) {
  const duckdb::timestamp_t time(value.GetValueUnsafe<int64_t>());
  std::string text = duckdb::Timestamp::ToString(time);
  if (!IsInCommonEra(value)) return text;
  text[text.find(' ')] = separator;
  if (text.find('.') == std::string::npos) text += '.';
  text.resize(text.find('.') + (time.value % 1000 == 0 ? 4 : 7), '0');
  return value.type().id() == LogicalTypeId::TIMESTAMP_TZ ? text + "Z" : text;
}

std::string ScalarText(const Value& value) {
  switch (value.type().id()) {
    case LogicalTypeId::FLOAT:
      return FloatText(duckdb::FloatValue::Get(value));
    case LogicalTypeId::DOUBLE:
      return FloatText(duckdb::DoubleValue::Get(value));
    case LogicalTypeId::DECIMAL: {
      // DuckDB leaves out the zero before the point when the type has no digit there.
      std::string text = value.ToString();
      const size_t start = text.starts_with('-') ? 1 : 0;
      return text[start] == '.' ? text.insert(start, "0") : text;
    }
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_TZ:
      return TimestampText(value, 'T');
    case LogicalTypeId::VARCHAR:
    case LogicalTypeId::BLOB:
      return duckdb::StringValue::Get(value);
    default:
      return value.ToString();
  }
}

void WriteNestedValue(JsonWriter& json, const Value& value) {
  if (value.type().id() == LogicalTypeId::LIST) {
    json.BeginArray();
    for (const Value& item : duckdb::ListValue::GetChildren(value)) WriteValue(json, item);
    json.EndArray();
    return;
  }
  json.BeginObject();
  if (value.type().id() == LogicalTypeId::MAP) {
    for (const Value& entry : duckdb::MapValue::GetChildren(value)) {
      const auto& pair = duckdb::StructValue::GetChildren(entry);
      WriteValue(json.Key(pair[0].ToString()), pair[1]);
    }
  } else {
    const auto& members = duckdb::StructValue::GetChildren(value);
    for (size_t i = 0; i < members.size(); ++i) {
      if (members[i].IsNull()) continue;
      WriteValue(json.Key(duckdb::StructType::GetChildName(value.type(), i).GetIdentifierName()), members[i]);
    }
  }
  json.EndObject();
}

}  // namespace

Value ParseValue(std::string_view text, const LogicalType& type) {
  if (type.id() == LogicalTypeId::VARCHAR) return {text};
  if (type.id() == LogicalTypeId::BLOB) return Value::BLOB_RAW(text);
  // Java puts it before years of five digits.
  if (text.starts_with('+')) text.remove_prefix(1);
  switch (type.id()) {
    case LogicalTypeId::BOOLEAN: {
      const std::string word = duckdb::StringUtil::Lower(std::string(text));
      return word == "true" || word == "false" ? Value::BOOLEAN(word == "true") : Value(type);
    }
    case LogicalTypeId::TINYINT:
      return NumberValue<int8_t>(text, type);
    case LogicalTypeId::SMALLINT:
      return NumberValue<int16_t>(text, type);
    case LogicalTypeId::INTEGER:
      return NumberValue<int32_t>(text, type);
    case LogicalTypeId::BIGINT:
      return NumberValue<int64_t>(text, type);
    case LogicalTypeId::FLOAT:
      return NumberValue<float>(text, type);
    case LogicalTypeId::DOUBLE:
      return NumberValue<double>(text, type);
    case LogicalTypeId::DECIMAL:
      return DecimalValue(text, type);
    case LogicalTypeId::DATE:
      return DateValue(text);
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_TZ:
      return TimestampValue(text, type);
    default:
      return Value(type);
  }
}

bool IsInCommonEra(const Value& value) {
  constexpr int64_t kFirstDay = -719162;
  constexpr int64_t kEndDay = 2932897;
  constexpr int64_t kMicrosPerDay = int64_t{86400} * 1000 * 1000;
  switch (value.type().id()) {
    case LogicalTypeId::DATE:
      return value.GetValueUnsafe<int32_t>() >= kFirstDay && value.GetValueUnsafe<int32_t>() < kEndDay;
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_TZ:
      return value.GetValueUnsafe<int64_t>() >= kFirstDay * kMicrosPerDay &&
             value.GetValueUnsafe<int64_t>() < kEndDay * kMicrosPerDay;
    default:
      return true;
  }
}

std::optional<std::string> PartitionText(const Value& value, const std::string& column) {
  if (value.IsNull()) return std::nullopt;
  const std::string text =
      value.type().id() == LogicalTypeId::TIMESTAMP ? TimestampText(value, ' ') : ScalarText(value);
  if (!IsInCommonEra(value) || !Value::StringIsValid(text)) {
    throw Error(ErrorKind::kInvalidInput, "Partition column \"", column, "\" cannot hold ", value.ToString(),
                ": Delta keeps partition values as text, so years must be from 1 to 9999 and bytes must be UTF-8.");
  }
  return text.empty() ? std::nullopt : std::optional(text);
}

void WriteValue(JsonWriter& json, const Value& value) {
  const LogicalTypeId id = value.type().id();
  if (value.IsNull() || id == LogicalTypeId::BLOB || id == LogicalTypeId::VARIANT || !IsInCommonEra(value)) {
    json.Null();
  } else if (id == LogicalTypeId::STRUCT || id == LogicalTypeId::LIST || id == LogicalTypeId::MAP) {
    WriteNestedValue(json, value);
  } else if (const std::string text = ScalarText(value);
             id == LogicalTypeId::BOOLEAN ||
             (value.type().IsNumeric() && duckdb::StringUtil::CharacterIsDigit(text.back()))) {
    json.Raw(text);
  } else {
    json.String(text);
  }
}

}  // namespace lakebed::delta
