#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "lakebed/model/schema.hpp"

namespace lakebed {

// How deep structs, lists and maps may nest in a column.
inline constexpr size_t kMaxNesting = 64;

// A format's last word on a type without children: the type to store it in, or nothing to refuse it.
using StoredType = std::function<std::optional<LogicalType>(const LogicalType&)>;

// Gives every field a type that the format stores. It first widens what neither format has: unsigned and 128-bit
// integers, enums, fixed arrays, coarse timestamps, aliases such as JSON, and collations. Throws kSchema, naming the
// column, for a refused type, names that differ only in case, an empty name or struct, and nesting past the limit.
void FitTypes(Schema& schema, std::string_view format_name, const StoredType& stored_type);

}  // namespace lakebed
