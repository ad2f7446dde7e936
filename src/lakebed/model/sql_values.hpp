#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "duckdb/common/types/string_type.hpp"
#include "lakebed/model/metadata.hpp"

// Between Lakebed's plain types and DuckDB's values.
namespace lakebed {

// VARCHAR[]
LogicalType TextList();
// MAP(VARCHAR, VARCHAR)
LogicalType TextMap();

// BIGINT, or NULL for nothing.
Value IntegerValue(std::optional<int64_t> number);
// VARCHAR, or NULL for the empty string.
Value TextOrNull(const std::string& text);
Value TextListValue(const std::vector<std::string>& texts);
Value PropertiesValue(const Properties& properties);

// A damaged log's time is held within the range of a TIMESTAMPTZ.
duckdb::timestamp_tz_t ToTimestamp(Millis time);
Value TimeValue(Millis time);
// For a message, in UTC.
std::string TimeText(Millis time);

inline std::string_view ViewOf(const duckdb::string_t& text) { return {text.GetData(), text.GetSize()}; }

}  // namespace lakebed
