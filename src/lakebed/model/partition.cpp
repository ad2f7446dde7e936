#include "lakebed/model/partition.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <type_traits>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "duckdb/common/types/date.hpp"
#include "duckdb/common/types/uuid.hpp"
#include "duckdb/common/vector/flat_vector.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/murmur3.hpp"
#include "lakebed/model/sql_values.hpp"

namespace lakebed {
namespace {

using duckdb::hugeint_t;
using duckdb::idx_t;
using duckdb::PhysicalType;
using duckdb::string_t;
using duckdb::Vector;
using Kind = Transform::Kind;

// In the order of `Transform::Kind`.
constexpr std::array<std::string_view, 8> kTransformNames = {"identity", "bucket", "truncate", "year",
                                                             "month",    "day",    "hour",     "void"};
constexpr int64_t kMicrosPerHour = 3'600'000'000;

bool TakesParameter(Kind kind) { return kind == Kind::kBucket || kind == Kind::kTruncate; }

bool IsNanos(LogicalTypeId type) {
  return type == LogicalTypeId::TIMESTAMP_NS || type == LogicalTypeId::TIMESTAMP_TZ_NS;
}

bool IsTimestamp(LogicalTypeId type) {
  return type == LogicalTypeId::TIMESTAMP || type == LogicalTypeId::TIMESTAMP_TZ || IsNanos(type);
}

bool IsTruncatable(LogicalTypeId type) {
  using enum LogicalTypeId;
  return type == TINYINT || type == SMALLINT || type == INTEGER || type == BIGINT || type == DECIMAL ||
         type == VARCHAR || type == BLOB;
}

int64_t FloorDivide(int64_t value, int64_t divisor) { return value / divisor - (value % divisor < 0 ? 1 : 0); }

template <typename In, typename Out, typename Function>
void MapValues(const Vector& source, idx_t count, Vector& result, Function function) {
  duckdb::UnifiedVectorFormat input;
  source.ToUnifiedFormat(input);
  const auto* values = reinterpret_cast<const In*>(input.data);
  result.Initialize(duckdb::VectorDataInitialization::UNINITIALIZED, std::max<idx_t>(count, 1));
  auto output = duckdb::FlatVector::Writer<Out>(result, count);
  for (idx_t row = 0; row < count; ++row) {
    const idx_t index = input.sel->get_index(row);
    if (input.validity.RowIsValid(index)) {
      output.WriteValue(function(values[index]));
    } else {
      output.WriteNull();
    }
  }
}

// Calls `visit` with a zero of the integer type that holds the type's values.
template <typename Visitor>
void WithIntegerOf(const LogicalType& type, Visitor visit) {
  switch (type.InternalType()) {
    case PhysicalType::INT8:
      return visit(int8_t{0});
    case PhysicalType::INT16:
      return visit(int16_t{0});
    case PhysicalType::INT32:
      return visit(int32_t{0});
    case PhysicalType::INT64:
      return visit(int64_t{0});
    default:
      return visit(hugeint_t{0});
  }
}

uint32_t HashLong(int64_t value) { return Murmur3({reinterpret_cast<const char*>(&value), sizeof(value)}); }

// Over the shortest big-endian two's complement.
uint32_t HashDecimal(hugeint_t unscaled) {
  std::array<char, 16> bytes{};
  for (int i = 0; i < 8; ++i) {
    bytes[7 - i] = static_cast<char>(unscaled.upper >> (8 * i));
    bytes[15 - i] = static_cast<char>(unscaled.lower >> (8 * i));
  }
  const auto only_repeats_sign = [&](size_t i) {
    return static_cast<int8_t>(bytes[i]) == (static_cast<int8_t>(bytes[i + 1]) >> 7);
  };
  size_t first = 0;
  while (first < 15 && only_repeats_sign(first)) ++first;
  return Murmur3({bytes.data() + first, bytes.size() - first});
}

uint32_t HashUuid(hugeint_t uuid) {
  std::array<char, 16> bytes{};
  duckdb::UUID::ToBlob(uuid, duckdb::data_ptr_cast(bytes.data()));
  return Murmur3({bytes.data(), bytes.size()});
}

void ApplyBucket(uint32_t buckets, const Vector& source, idx_t count, Vector& result) {
  const auto map = [&]<typename In>(In, auto hash) {
    MapValues<In, int32_t>(source, count, result, [&](const In& value) {
      return static_cast<int32_t>((hash(value) & 0x7fffffffU) % buckets);
    });
  };
  const LogicalType& type = source.GetType();
  if (type.InternalType() == PhysicalType::VARCHAR) {
    map(string_t(), [](const string_t& text) { return Murmur3(ViewOf(text)); });
  } else if (type.id() == LogicalTypeId::UUID) {
    map(hugeint_t(), HashUuid);
  } else if (type.id() == LogicalTypeId::DECIMAL) {
    WithIntegerOf(type, [&](auto zero) { map(zero, HashDecimal); });
  } else if (IsNanos(type.id())) {
    map(int64_t(), [](int64_t nanos) { return HashLong(FloorDivide(nanos, 1000)); });
  } else {
    WithIntegerOf(type,
                  [&](auto zero) { map(zero, [](auto value) { return HashLong(static_cast<int64_t>(value)); }); });
  }
}

template <typename T>
T RoundDown(T value, int32_t width) {
  if constexpr (std::is_integral_v<T>) {
    // The lowest values wrap around, as they do in Java.
    const int64_t remainder = (int64_t{value} % width + width) % width;
    return static_cast<T>(static_cast<uint64_t>(value) - static_cast<uint64_t>(remainder));
  } else {
    return value - (value % width + width) % width;
  }
}

string_t KeepCodePoints(const string_t& text, int32_t width) {
  uint32_t end = 0;
  for (int32_t seen = 0; end < text.GetSize(); ++end) {
    const bool starts_code_point = (text.GetData()[end] & 0xc0) != 0x80;
    if (starts_code_point && seen++ == width) break;
  }
  return {text.GetData(), end};
}

void ApplyTruncate(int32_t width, const Vector& source, idx_t count, Vector& result) {
  const LogicalType& type = source.GetType();
  if (type.id() == LogicalTypeId::VARCHAR) {
    MapValues<string_t, string_t>(source, count, result,
                                  [&](const string_t& text) { return KeepCodePoints(text, width); });
  } else if (type.id() == LogicalTypeId::BLOB) {
    MapValues<string_t, string_t>(source, count, result, [&](const string_t& bytes) {
      return string_t(bytes.GetData(), std::min<uint32_t>(bytes.GetSize(), width));
    });
  } else {
    WithIntegerOf(type, [&]<typename T>(T) {
      MapValues<T, T>(source, count, result, [&](T value) { return RoundDown(value, width); });
    });
  }
}

int32_t UnitsSinceEpoch(Kind unit, int64_t hours) {
  if (unit == Kind::kHour) {
    return std::clamp<int64_t>(hours, std::numeric_limits<int32_t>::min(), std::numeric_limits<int32_t>::max());
  }
  const auto days = static_cast<int32_t>(FloorDivide(hours, 24));
  if (unit == Kind::kDay) return days;
  int32_t year = 0;
  int32_t month = 0;
  int32_t day = 0;
  duckdb::Date::Convert(duckdb::date_t(days), year, month, day);
  return unit == Kind::kYear ? year - 1970 : (year - 1970) * 12 + month - 1;
}

void ApplyTime(Kind unit, const Vector& source, idx_t count, Vector& result) {
  const LogicalTypeId type = source.GetType().id();
  if (type == LogicalTypeId::DATE) {
    MapValues<int32_t, int32_t>(source, count, result, [&](int64_t days) { return UnitsSinceEpoch(unit, days * 24); });
    return;
  }
  const int64_t per_hour = IsNanos(type) ? kMicrosPerHour * 1000 : kMicrosPerHour;
  MapValues<int64_t, int32_t>(source, count, result,
                              [&](int64_t time) { return UnitsSinceEpoch(unit, FloorDivide(time, per_hour)); });
}

}  // namespace

Transform Transform::Parse(std::string_view text) {
  const std::string lower = duckdb::StringUtil::Lower(std::string(text));
  const size_t bracket = lower.find('[');
  const auto name = std::ranges::find(kTransformNames, std::string_view(lower).substr(0, bracket));
  const auto kind = static_cast<Kind>(name - kTransformNames.begin());
  if (kind != Kind::kUnknown && !TakesParameter(kind) && bracket == std::string::npos) return {kind, 0, ""};
  if (TakesParameter(kind) && bracket != std::string::npos) {
    int32_t parameter = 0;
    const auto parsed = std::from_chars(lower.data() + bracket + 1, lower.data() + lower.size(), parameter);
    if (parameter > 0 && std::string_view(parsed.ptr) == "]") return {kind, parameter, ""};
  }
  return {Kind::kUnknown, 0, std::string(text)};
}

std::string Transform::ToString() const {
  if (kind == Kind::kUnknown) return unknown_name;
  const std::string_view name = kTransformNames[static_cast<size_t>(kind)];
  return TakesParameter(kind) ? Concat(name, '[', parameter, ']') : std::string(name);
}

bool Transform::Accepts(const LogicalType& source) const {
  const LogicalTypeId type = source.id();
  switch (kind) {
    case Kind::kIdentity:
      return !source.IsNested() && type != LogicalTypeId::VARIANT && type != LogicalTypeId::GEOMETRY;
    case Kind::kBucket:
      return parameter > 0 && (IsTruncatable(type) || IsTimestamp(type) || type == LogicalTypeId::DATE ||
                               type == LogicalTypeId::TIME || type == LogicalTypeId::UUID);
    case Kind::kTruncate:
      return parameter > 0 && IsTruncatable(type);
    case Kind::kYear:
    case Kind::kMonth:
    case Kind::kDay:
      return IsTimestamp(type) || type == LogicalTypeId::DATE;
    case Kind::kHour:
      return IsTimestamp(type);
    case Kind::kVoid:
      return true;
    case Kind::kUnknown:
      break;
  }
  return false;
}

LogicalType Transform::ResultType(const LogicalType& source) const {
  switch (kind) {
    case Kind::kDay:
      return LogicalType::DATE;
    case Kind::kBucket:
    case Kind::kYear:
    case Kind::kMonth:
    case Kind::kHour:
      return LogicalType::INTEGER;
    default:
      return source;
  }
}

Value Transform::Apply(const Value& source) const {
  if (kind == Kind::kIdentity) return source;
  if (source.IsNull()) return Value(ResultType(source.type()));
  Vector input(source, duckdb::count_t(1));
  Vector result(ResultType(source.type()), 1);
  Apply(input, 1, result);
  return result.GetValue(0);
}

void Transform::Apply(Vector& source, idx_t count, Vector& result) const {
  if (!Accepts(source.GetType())) {
    throw Error(ErrorKind::kUnsupported, "The partition transform ", ToString(), " cannot be applied to ",
                source.GetType().ToString());
  }
  switch (kind) {
    case Kind::kIdentity:
      return result.Reference(source);
    case Kind::kVoid:
      return result.Reference(Value(result.GetType()), duckdb::count_t(count));
    case Kind::kBucket:
      return ApplyBucket(parameter, source, count, result);
    case Kind::kTruncate:
      return ApplyTruncate(parameter, source, count, result);
    default:
      return ApplyTime(kind, source, count, result);
  }
}

}  // namespace lakebed
