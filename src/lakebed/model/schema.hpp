#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "duckdb/common/types.hpp"
#include "duckdb/common/types/value.hpp"

namespace lakebed {

using duckdb::LogicalType;
using duckdb::LogicalTypeId;
using duckdb::Value;

using FieldId = int32_t;
using Properties = std::map<std::string, std::string>;

// The id of a field that is not part of a table yet. `Format::Admit` replaces it.
inline constexpr FieldId kNewField = -1;

// A column whose values the table counts out.
struct Identity {
  int64_t start = 1;
  int64_t step = 1;
  std::optional<int64_t> high_water_mark;
  bool allow_explicit_insert = false;

  bool operator==(const Identity&) const = default;
};

// A column, or a part of one. A struct's children are its members, a list has `element`, a map `key` and `value`.
struct Field {
  // Unique within the schema, children included. A format that stores no id for a field makes one up.
  FieldId id = kNewField;
  std::string name;
  // The whole type, nested parts included. After changing `children`, call `RefreshType`.
  LogicalType type;
  bool required = false;
  std::vector<Field> children;
  std::string comment;

  // The name in data files where the format fixes one for good (Delta). Empty: files carry `name`.
  std::string physical_name;
  // The names to look for in a data file that has no field ids (Iceberg's name mapping).
  std::vector<std::string> mapped_names;
  // What a file reads as when it lacks the field. A NULL of any type stands for NULL.
  Value initial_default;

  // Rules for writers. Expressions are Spark SQL, as Delta stores them; empty means none.
  std::string default_expression;
  std::string generation_expression;
  std::string invariant;
  // The constant for an omitted column, where the format stores a value and no expression (Iceberg).
  Value write_default;
  std::optional<Identity> identity;
  // The most characters of a CHAR(n) or VARCHAR(n) column.
  std::optional<int64_t> max_length;
  // The exact size of a fixed-length binary column.
  std::optional<int64_t> fixed_length;

  // What else the format recorded for the field. Only the format reads it; everyone else carries it over.
  Properties format_data;

  // A new field with children for every nested part of `type`.
  static Field Of(std::string name, const LogicalType& type);

  const std::string& FileName() const { return physical_name.empty() ? name : physical_name; }
  // Rebuilds `type`, and the children's, from the children's names and types.
  void RefreshType();
};

// Whether two fields, from any two versions of one table, are the same column under whatever names.
bool SameColumn(const Field& left, const Field& right);

// How a data file's columns are matched to the schema.
enum class Matching : uint8_t {
  kByName,  // By `FileName`, ignoring case.
  kById,    // By Parquet field id; in a file without ids, by `mapped_names`.
};

struct Schema {
  std::vector<Field> fields;
  Matching matching = Matching::kByName;
  // The columns that identify a row, if the table names any.
  std::vector<FieldId> identifier_fields;

  // A schema matched by name, with ids counted from 1.
  static Schema Of(std::vector<Field> fields);

  // At any depth. Null when there is none.
  const Field* Find(FieldId id) const;
  // A top-level column, ignoring case. Null when there is none.
  const Field* Find(std::string_view name) const;
  // The fields from the top-level column down to `id`. Empty when there is none.
  std::vector<const Field*> PathTo(FieldId id) const;
  // The position of a top-level column.
  std::optional<size_t> IndexOf(FieldId id) const;
  // Visits every field at every depth, parents first.
  void Visit(const std::function<void(const Field&)>& visit) const;

  duckdb::vector<LogicalType> Types() const;
};

// Whether the two have the same columns in the same order, with equal names, types and nullability.
bool SameShape(const Schema& left, const Schema& right);

}  // namespace lakebed
