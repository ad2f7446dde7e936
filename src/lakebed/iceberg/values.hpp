#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lakebed/model/json.hpp"
#include "lakebed/model/schema.hpp"

// Single values as Iceberg stores them: as bytes in bounds, and as JSON in defaults.
namespace lakebed::iceberg {

// The number behind a value that is stored as an int or a long, such as a date. Nothing for other types.
std::optional<int64_t> StoredInteger(const Value& value);
// NULL when the type is not stored so, or cannot hold the number.
Value FromStoredInteger(int64_t number, const LogicalType& type);

// Of a value that is not NULL. Nothing for a type that has no such form.
std::optional<std::string> ToBytes(const Value& value);
// Also reads what was written before the type was promoted. NULL when the bytes are no value of the type.
Value FromBytes(std::string_view bytes, const LogicalType& type);

bool IsNan(const Value& value);

// Throws kCorrupt when the JSON is no value of the field's type.
Value ParseDefault(const Json& json, const Field& field);
void WriteDefault(JsonWriter& json, const Value& value, const Field& field);

// As Iceberg shows a primitive value, with dates and times in ISO 8601.
std::string DisplayText(const Value& value);

}  // namespace lakebed::iceberg
