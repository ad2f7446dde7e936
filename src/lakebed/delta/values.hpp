#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "lakebed/model/json.hpp"
#include "lakebed/model/schema.hpp"

// Values as the log spells them, in partition values and statistics.
namespace lakebed::delta {

// Nothing unless the whole text is one number.
template <typename T>
std::optional<T> ParseNumber(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// NULL when the text is no value of the type. A zoned timestamp without an offset is taken as UTC.
Value ParseValue(std::string_view text, const LogicalType& type);

// Nothing for NULL and for what is empty. Throws kInvalidInput for a value that other engines would misread.
std::optional<std::string> PartitionText(const Value& value, const std::string& column);

// Whether a date or timestamp lies in the years 1 to 9999, for which all engines have one spelling. True of other
// types.
bool IsInCommonEra(const Value& value);

// Structs and maps become objects, without the struct's NULL members. Binary values become null.
void WriteValue(JsonWriter& json, const Value& value);

}  // namespace lakebed::delta
