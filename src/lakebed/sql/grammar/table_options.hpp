#pragma once

namespace lakebed::sql {

// What DuckDB's CREATE TABLE cannot say travels among the statement's options, under keys that start like this. Each
// value is a string constant. Any other option is a table property, given in DuckDB's own WITH clause.
inline constexpr const char* kOptionPrefix = "lakebed:";
inline constexpr const char* kFormatOption = "lakebed:format";
inline constexpr const char* kLocationOption = "lakebed:location";
// Followed by a number, since keys of options ignore case and those of properties do not. The value's alias is the key.
inline constexpr const char* kPropertyOption = "lakebed:property:";
// Followed by the column's name. The value is the start, the step, and 1 if a value may be given, with spaces between.
inline constexpr const char* kIdentityOption = "lakebed:identity:";

// DuckDB binds no table without columns, so one that takes them from the table at its location has only this one.
inline constexpr const char* kAdoptedColumns = "__lakebed_adopted";

}  // namespace lakebed::sql
