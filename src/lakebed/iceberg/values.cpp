#include "lakebed/iceberg/values.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

#include "duckdb/common/types/hugeint.hpp"
#include "duckdb/common/types/uuid.hpp"

namespace lakebed::iceberg {
namespace {

static_assert(std::endian::native == std::endian::little, "Bounds are copied as little-endian bytes.");

constexpr int64_t kMicrosInDay = int64_t{86'400} * 1'000'000;
constexpr size_t kUuidBytes = 16;

template <typename T>
std::string BytesOf(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

template <typename T>
T LoadBytes(std::string_view bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  return value;
}

duckdb::hugeint_t Unscaled(const Value& decimal) {
  switch (decimal.type().InternalType()) {
    case duckdb::PhysicalType::INT16:
      return decimal.GetValueUnsafe<int16_t>();
    case duckdb::PhysicalType::INT32:
      return decimal.GetValueUnsafe<int32_t>();
    case duckdb::PhysicalType::INT64:
      return decimal.GetValueUnsafe<int64_t>();
    default:
      return decimal.GetValueUnsafe<duckdb::hugeint_t>();
  }
}

// Without the leading bytes that only repeat the sign.
std::string_view ShortestTwosComplement(std::string_view bytes) {
  while (bytes.size() > 1 && bytes[0] == (static_cast<int8_t>(bytes[1]) < 0 ? '\xFF' : '\0')) bytes.remove_prefix(1);
  return bytes;
}

std::string DecimalToBytes(const Value& decimal) {
  const duckdb::hugeint_t unscaled = Unscaled(decimal);
  std::string bytes = BytesOf(unscaled.lower) + BytesOf(unscaled.upper);
  std::ranges::reverse(bytes);
  return std::string(ShortestTwosComplement(bytes));
}

Value DecimalFromBytes(std::string_view stored, const LogicalType& type) {
  stored = ShortestTwosComplement(stored);
  if (stored.empty() || stored.size() > sizeof(duckdb::hugeint_t)) return Value(type);
  std::string bytes(stored.rbegin(), stored.rend());
  bytes.resize(sizeof(duckdb::hugeint_t), static_cast<int8_t>(stored[0]) < 0 ? '\xFF' : '\0');
  const duckdb::hugeint_t unscaled(LoadBytes<int64_t>(std::string_view(bytes).substr(8)), LoadBytes<uint64_t>(bytes));
  const uint8_t width = duckdb::DecimalType::GetWidth(type);
  const uint8_t scale = duckdb::DecimalType::GetScale(type);
  const duckdb::hugeint_t limit = duckdb::Hugeint::POWERS_OF_TEN[width];
  if (unscaled >= limit || unscaled <= -limit) return Value(type);
  return type.InternalType() == duckdb::PhysicalType::INT128
             ? Value::DECIMAL(unscaled, width, scale)
             : Value::DECIMAL(static_cast<int64_t>(unscaled.lower), width, scale);
}

Value IntegerFromBytes(std::string_view bytes, const LogicalType& type) {
  if (bytes.size() == sizeof(int64_t)) return FromStoredInteger(LoadBytes<int64_t>(bytes), type);
  if (bytes.size() != sizeof(int32_t)) return Value(type);
  const int64_t number = LoadBytes<int32_t>(bytes);
  if (type.id() != LogicalTypeId::TIMESTAMP && type.id() != LogicalTypeId::TIMESTAMP_NS) {
    return FromStoredInteger(number, type);
  }
  // The column was a date.
  int64_t ticks = 0;
  const int64_t ticks_in_day = kMicrosInDay * (type.id() == LogicalTypeId::TIMESTAMP ? 1 : 1000);
  return __builtin_mul_overflow(number, ticks_in_day, &ticks) ? Value(type) : FromStoredInteger(ticks, type);
}

std::optional<Value> BlobFromHex(std::string_view hex) {
  std::string bytes;
  for (; hex.size() >= 2; hex.remove_prefix(2)) {
    uint8_t byte = 0;
    if (std::from_chars(hex.data(), hex.data() + 2, byte, 16).ptr != hex.data() + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return hex.empty() ? std::optional(Value::BLOB_RAW(bytes)) : std::nullopt;
}

std::string HexOf(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string hex;
  for (const char byte : bytes) hex += {kDigits[static_cast<uint8_t>(byte) >> 4], kDigits[byte & 0xF]};
  return hex;
}

// The same number in the type without a zone, which prints and parses with no time zone library.
LogicalType WithoutZone(const LogicalType& type) {
  if (type.id() == LogicalTypeId::TIMESTAMP_TZ) return LogicalType::TIMESTAMP;
  return type.id() == LogicalTypeId::TIMESTAMP_TZ_NS ? LogicalType(LogicalType::TIMESTAMP_NS) : type;
}

std::optional<Value> PrimitiveFromText(const std::string& text, const LogicalType& type) {
  if (type.id() == LogicalTypeId::BLOB) return BlobFromHex(text);
  const std::optional<Value> value = Value(text).DefaultTryCastAs(WithoutZone(type));
  if (!value || value->IsNull()) return std::nullopt;
  return value->type() == type ? *value : FromStoredInteger(*StoredInteger(*value), type);
}

duckdb::vector<Value> ParseDefaults(const Json& array, const Field& field) {
  duckdb::vector<Value> values;
  for (const Json& item : array.Items()) values.push_back(ParseDefault(item, field));
  return values;
}

Value ParseMapDefault(const Json& json, const Field& field) {
  duckdb::vector<Value> keys = ParseDefaults(json["keys"], field.children[0]);
  duckdb::vector<Value> values = ParseDefaults(json["values"], field.children[1]);
  if (keys.size() != values.size()) json.Reject("a map");
  try {
    return Value::MAP(field.children[0].type, field.children[1].type, std::move(keys), std::move(values));
  } catch (const duckdb::InvalidInputException&) {
    json.Reject("a map with distinct keys");
  }
}

}  // namespace

std::optional<int64_t> StoredInteger(const Value& value) {
  switch (value.type().id()) {
    case LogicalTypeId::INTEGER:
    case LogicalTypeId::DATE:
      return value.GetValueUnsafe<int32_t>();
    case LogicalTypeId::BIGINT:
    case LogicalTypeId::TIME:
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_TZ:
    case LogicalTypeId::TIMESTAMP_NS:
    case LogicalTypeId::TIMESTAMP_TZ_NS:
      return value.GetValueUnsafe<int64_t>();
    default:
      return std::nullopt;
  }
}

Value FromStoredInteger(int64_t number, const LogicalType& type) {
  const auto narrow = static_cast<int32_t>(number);
  switch (type.id()) {
    case LogicalTypeId::INTEGER:
      return narrow == number ? Value::INTEGER(narrow) : Value(type);
    case LogicalTypeId::DATE:
      return narrow == number ? Value::DATE(duckdb::date_t(narrow)) : Value(type);
    case LogicalTypeId::BIGINT:
      return Value::BIGINT(number);
    case LogicalTypeId::TIME:
      return number >= 0 && number <= kMicrosInDay ? Value::TIME(duckdb::dtime_t(number)) : Value(type);
    case LogicalTypeId::TIMESTAMP:
      return Value::TIMESTAMP(duckdb::timestamp_t(number));
    case LogicalTypeId::TIMESTAMP_TZ:
      return Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(number));
    case LogicalTypeId::TIMESTAMP_NS:
      return Value::TIMESTAMPNS(duckdb::timestamp_ns_t(number));
    case LogicalTypeId::TIMESTAMP_TZ_NS:
      return Value::TIMESTAMPTZNS(duckdb::timestamp_tz_ns_t(number));
    default:
      return Value(type);
  }
}

std::optional<std::string> ToBytes(const Value& value) {
  if (const std::optional<int64_t> number = StoredInteger(value)) {
    return BytesOf(*number).substr(0, duckdb::GetTypeIdSize(value.type().InternalType()));
  }
  switch (value.type().id()) {
    case LogicalTypeId::BOOLEAN:
      return BytesOf(duckdb::BooleanValue::Get(value));
    case LogicalTypeId::FLOAT:
      return BytesOf(duckdb::FloatValue::Get(value));
    case LogicalTypeId::DOUBLE:
      return BytesOf(duckdb::DoubleValue::Get(value));
    case LogicalTypeId::VARCHAR:
    case LogicalTypeId::BLOB:
      return duckdb::StringValue::Get(value);
    case LogicalTypeId::DECIMAL:
      return DecimalToBytes(value);
    case LogicalTypeId::UUID: {
      std::string bytes(kUuidBytes, '\0');
      duckdb::BaseUUID::ToBlob(value.GetValueUnsafe<duckdb::hugeint_t>(), duckdb::data_ptr_cast(bytes.data()));
      return bytes;
    }
    default:
      return std::nullopt;
  }
}

Value FromBytes(std::string_view bytes, const LogicalType& type) {
  switch (type.id()) {
    case LogicalTypeId::BOOLEAN:
      return bytes.size() == 1 ? Value::BOOLEAN(bytes[0] != 0) : Value(type);
    case LogicalTypeId::FLOAT:
      return bytes.size() == sizeof(float) ? Value::FLOAT(LoadBytes<float>(bytes)) : Value(type);
    case LogicalTypeId::DOUBLE:
      if (bytes.size() == sizeof(float)) return Value::DOUBLE(LoadBytes<float>(bytes));
      return bytes.size() == sizeof(double) ? Value::DOUBLE(LoadBytes<double>(bytes)) : Value(type);
    case LogicalTypeId::VARCHAR:
      return Value::StringIsValid(bytes.data(), bytes.size()) ? Value(bytes) : Value(type);
    case LogicalTypeId::BLOB:
      return Value::BLOB_RAW(bytes);
    case LogicalTypeId::DECIMAL:
      return DecimalFromBytes(bytes, type);
    case LogicalTypeId::UUID:
      if (bytes.size() != kUuidBytes) return Value(type);
      return Value::UUID(duckdb::BaseUUID::FromBlob(duckdb::const_data_ptr_cast(bytes.data())));
    default:
      return IntegerFromBytes(bytes, type);
  }
}

bool IsNan(const Value& value) {
  return !value.IsNull() && value.type().IsFloating() && std::isnan(value.GetValue<double>());
}

Value ParseDefault(const Json& json, const Field& field) {
  if (!json) return Value(field.type);
  switch (field.type.id()) {
    case LogicalTypeId::STRUCT: {
      duckdb::vector<Value> members;
      for (const Field& child : field.children) {
        const std::string key = std::to_string(child.id);
        const Value fallback = child.initial_default.IsNull() ? Value(child.type) : child.initial_default;
        members.push_back(json[key] ? ParseDefault(json[key], child) : fallback);
      }
      return Value::STRUCT(field.type, std::move(members));
    }
    case LogicalTypeId::LIST:
      return Value::LIST(field.children[0].type, ParseDefaults(json, field.children[0]));
    case LogicalTypeId::MAP:
      return ParseMapDefault(json, field);
    case LogicalTypeId::VARIANT:
    case LogicalTypeId::GEOMETRY:
      json.Reject("null");
    default:
      if (std::optional<Value> value = PrimitiveFromText(json.Text(), field.type)) return std::move(*value);
      json.Reject("a value of type " + field.type.ToString());
  }
}

void WriteDefault(JsonWriter& json, const Value& value, const Field& field) {
  if (value.IsNull()) {
    json.Null();
  } else if (field.type.id() == LogicalTypeId::STRUCT) {
    json.BeginObject();
    for (size_t i = 0; i < field.children.size(); ++i) {
      json.Key(std::to_string(field.children[i].id));
      WriteDefault(json, duckdb::StructValue::GetChildren(value)[i], field.children[i]);
    }
    json.EndObject();
  } else if (field.type.id() == LogicalTypeId::LIST) {
    json.BeginArray();
    for (const Value& item : duckdb::ListValue::GetChildren(value)) WriteDefault(json, item, field.children[0]);
    json.EndArray();
  } else if (field.type.id() == LogicalTypeId::MAP) {
    json.BeginObject();
    for (const size_t side : {0, 1}) {
      json.Key(side == 0 ? "keys" : "values").BeginArray();
      for (const Value& entry : duckdb::MapValue::GetChildren(value)) {
        WriteDefault(json, duckdb::StructValue::GetChildren(entry)[side], field.children[side]);
      }
      json.EndArray();
    }
    json.EndObject();
  } else if (field.type.id() == LogicalTypeId::BOOLEAN || field.type.IsIntegral() || field.type.IsFloating()) {
    json.Raw(value.ToString());
  } else {
    json.String(DisplayText(value));
  }
}

std::string DisplayText(const Value& value) {
  const LogicalType plain = WithoutZone(value.type());
  if (plain.id() == LogicalTypeId::BLOB) return HexOf(duckdb::StringValue::Get(value));
  if (plain.id() != LogicalTypeId::TIMESTAMP && plain.id() != LogicalTypeId::TIMESTAMP_NS) return value.ToString();
  std::string text = FromStoredInteger(*StoredInteger(value), plain).ToString();
  std::ranges::replace(text, ' ', 'T');
  return plain == value.type() ? text : text + "+00:00";
}

}  // namespace lakebed::iceberg
