#include "lakebed/sql/history/row_shape.hpp"

#include <algorithm>
#include <numeric>

#include "duckdb/common/sql_identifier.hpp"
#include "duckdb/common/string_util.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::sql {
namespace {

using duckdb::SQLQuotedIdentifier;

// A list's element and a map's key and value go by position.
const Field* PartIn(const Field& source, const Field& target, size_t part) {
  if (target.type.id() != LogicalTypeId::STRUCT) return &source.children[part];
  return CounterpartOf(target.children[part], source.children);
}

bool NestedAlike(const Field& left, const Field& right) {
  return !left.children.empty() && left.type.id() == right.type.id();
}

bool WidenField(duckdb::ClientContext& context, Field& target, const Field& source) {
  const LogicalType before = target.type;
  if (NestedAlike(target, source)) {
    for (size_t i = 0; i < target.children.size(); ++i) {
      if (const Field* part = PartIn(source, target, i)) WidenField(context, target.children[i], *part);
    }
    target.RefreshType();
  } else if (before != source.type) {
    // Only a table that was replaced has a column whose types have nothing in common.
    const bool plain = target.children.empty() && source.children.empty();
    if (!plain || !LogicalType::TryGetMaxLogicalType(context, before, source.type, target.type)) {
      target.type = LogicalType::VARCHAR;
      target.children.clear();
    }
  }
  return target.type != before;
}

bool NeedsNoConversion(const Field& target, const Field& source) {
  if (target.type != source.type) return false;
  for (size_t i = 0; i < target.children.size(); ++i) {
    const Field& part = source.children[i];
    if (PartIn(source, target, i) != &part || !NeedsNoConversion(target.children[i], part)) return false;
  }
  return true;
}

// `value`, which is of `source` or missing, as a value of `target`. `depth` keeps nested lambdas' names apart.
std::string ConvertValue(const Field& target, const Field* source, const std::string& value, int depth) {
  const auto cast = [&](const std::string& text) { return Concat("CAST(", text, " AS ", target.type.ToString(), ")"); };
  if (source == nullptr) return cast(target.initial_default.ToSQLString());
  if (NeedsNoConversion(target, *source)) return value;
  if (!NestedAlike(target, *source)) return cast(value);

  const auto part = [&](size_t i, const std::string& text) {
    return ConvertValue(target.children[i], PartIn(*source, target, i), text, depth + 1);
  };
  const std::string each = Concat("e", depth);
  if (target.type.id() == LogicalTypeId::LIST) {
    return Concat("list_transform(", value, ", lambda ", each, ": ", part(0, each), ")");
  }
  if (target.type.id() == LogicalTypeId::MAP) {
    return Concat("map_from_entries(list_transform(map_entries(", value, "), lambda ", each,
                  ": {'key': ", part(0, each + ".key"), ", 'value': ", part(1, each + ".value"), "}))");
  }
  std::string members;
  for (size_t i = 0; i < target.children.size(); ++i) {
    const Field* from = PartIn(*source, target, i);
    const auto position = from == nullptr ? 0 : from - source->children.data() + 1;
    members += Concat(i == 0 ? "" : ", ", SQLQuotedIdentifier(target.children[i].name),
                      " := ", part(i, Concat("struct_extract_at(", value, ", ", position, ")")));
  }
  return Concat("CASE WHEN ", value, " IS NOT NULL THEN struct_pack(", members, ") END");
}

// Says where `value` holds -0.0, which SQL takes for 0.0. Empty for a type without floats.
std::string NegativeZeros(const Field& field, const std::string& value, int depth = 0) {
  const LogicalTypeId type = field.type.id();
  if (type == LogicalTypeId::FLOAT || type == LogicalTypeId::DOUBLE) {
    return Concat("(", value, " = 0 AND signbit(", value, "))");
  }
  const std::string each = Concat("e", depth);
  std::string parts;
  for (size_t i = 0; i < field.children.size(); ++i) {
    const std::string part =
        type == LogicalTypeId::LIST
            ? each
            : Concat("struct_extract_at(", type == LogicalTypeId::MAP ? each : value, ", ", i + 1, ")");
    const std::string zeros = NegativeZeros(field.children[i], part, depth + 1);
    if (!zeros.empty()) parts += Concat(parts.empty() ? "" : ", ", "'p", i, "': ", zeros);
  }
  if (parts.empty()) return "";
  if (type == LogicalTypeId::STRUCT) return "{" + parts + "}";
  const std::string list = type == LogicalTypeId::MAP ? "map_entries(" + value + ")" : value;
  return Concat("list_transform(", list, ", lambda ", each, ": {", parts, "})");
}

ColumnSet FirstColumns(size_t count) {
  ColumnSet columns(count);
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

}  // namespace

const Field* CounterpartOf(const Field& field, const std::vector<Field>& candidates) {
  const auto found = std::ranges::find_if(candidates, [&](const Field& each) { return SameColumn(field, each); });
  return found == candidates.end() ? nullptr : &*found;
}

std::string JoinColumns(const ColumnSet& columns, const char* separator,
                        const std::function<std::string(size_t)>& text) {
  std::string joined;
  for (const size_t column : columns) joined += (joined.empty() ? "" : separator) + text(column);
  return joined;
}

RowShape::RowShape(const Schema& schema) : fields_(schema.fields), all_(FirstColumns(fields_.size())) {}

bool RowShape::Admit(duckdb::ClientContext& context, const Schema& source) {
  bool widened = false;
  for (Field& field : fields_) {
    if (const Field* other = CounterpartOf(field, source.fields)) widened |= WidenField(context, field, *other);
  }
  return widened;
}

ColumnSet RowShape::Resolve(const std::vector<std::string>& names) const {
  ColumnSet columns;
  for (const std::string& name : names) {
    const auto found =
        std::ranges::find_if(all_, [&](size_t i) { return duckdb::StringUtil::CIEquals(fields_[i].name, name); });
    if (found == all_.end()) {
      throw Error(ErrorKind::kInvalidInput, "The key names ", SQLQuotedIdentifier(name),
                  ", which is no column. The columns are: ",
                  JoinColumns(all_, ", ", [&](size_t i) { return fields_[i].name; }));
    }
    if (std::ranges::count(columns, *found) > 0) {
      throw Error(ErrorKind::kInvalidInput, "The key names ", SQLQuotedIdentifier(name), " twice");
    }
    columns.push_back(*found);
  }
  return columns;
}

std::string RowShape::Names(const ColumnSet& columns, const std::string& prefix) const {
  return JoinColumns(columns, ", ", [&](size_t i) { return Concat(prefix, "c", i); });
}

std::string RowShape::UserNames() const {
  return JoinColumns(all_, ", ",
                     [&](size_t i) { return Concat("c", i, " AS ", SQLQuotedIdentifier(fields_[i].name)); });
}

std::string RowShape::Project(const Schema& source) const {
  return JoinColumns(all_, ", ", [&](size_t i) {
    const Field* from = CounterpartOf(fields_[i], source.fields);
    const std::string value = from == nullptr ? "" : Concat("s", from - source.fields.data());
    return Concat(ConvertValue(fields_[i], from, value, 0), " AS c", i);
  });
}

std::string RowShape::SourceAlias(const Schema& source) {
  return "stored(" + JoinColumns(FirstColumns(source.fields.size()), ", ", [](size_t i) { return Concat("s", i); }) +
         ")";
}

std::string RowShape::GroupList() const {
  return JoinColumns(all_, ", ", [&](size_t i) {
    const std::string zeros = NegativeZeros(fields_[i], Concat("c", i));
    return Concat("c", i, zeros.empty() ? "" : ", ", zeros);
  });
}

std::string RowShape::SameCell(size_t column, const std::string& left, const std::string& right) const {
  std::string same = SameKey({column}, left, right);
  const std::string zeros = NegativeZeros(fields_[column], Concat(left, "c", column));
  if (zeros.empty()) return same;
  return Concat("(", same, " AND ", zeros, " IS NOT DISTINCT FROM ",
                NegativeZeros(fields_[column], Concat(right, "c", column)), ")");
}

std::string RowShape::SameRow(const std::string& left, const std::string& right) const {
  return JoinColumns(all_, " AND ", [&](size_t i) { return SameCell(i, left, right); });
}

std::string RowShape::SameKey(const ColumnSet& key, const std::string& left, const std::string& right) {
  return JoinColumns(key, " AND ",
                     [&](size_t i) { return Concat("(", left, "c", i, " IS NOT DISTINCT FROM ", right, "c", i, ")"); });
}

std::string RowShape::Describe(const ColumnSet& columns) const {
  const auto cell = [&](size_t i) {
    return Concat(duckdb::SQLString(fields_[i].name + " = "), " || coalesce(left(c", i, "::VARCHAR, 60), 'NULL')");
  };
  return "concat_ws(', ', " + JoinColumns(columns, ", ", cell) + ")";
}

}  // namespace lakebed::sql
