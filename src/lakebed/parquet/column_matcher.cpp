#include <algorithm>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/parquet/conversion.hpp"

namespace lakebed::parquet {
namespace {

using duckdb::ColumnIndex;
using Kind = Conversion::Kind;

Conversion ConstantOf(const Value& value, const LogicalType& type) {
  return {.kind = Kind::kConstant, .constant = value.IsNull() ? Value(type) : value.DefaultCastAs(type)};
}

bool IsPointInTime(LogicalTypeId type) {
  using enum LogicalTypeId;
  return type == DATE || type == TIMESTAMP || type == TIMESTAMP_TZ || type == TIMESTAMP_NS || type == TIMESTAMP_TZ_NS;
}

bool IsTimeOfDay(LogicalTypeId type) {
  return type == LogicalTypeId::TIME || type == LogicalTypeId::TIME_TZ || type == LogicalTypeId::TIME_NS;
}

bool HoldsVariantBytes(const StoredColumn& column) {
  const auto has = [&](const char* name) {
    return std::ranges::any_of(column.children, [&](const StoredColumn& part) {
      return part.name == name && part.type.InternalType() == duckdb::PhysicalType::VARCHAR;
    });
  };
  return column.type.id() == LogicalTypeId::STRUCT && column.children.size() == 2 && has("metadata") && has("value");
}

std::optional<Kind> LeafKind(const StoredColumn& column, const LogicalType& type) {
  using enum LogicalTypeId;
  const LogicalType& stored = column.type;
  const auto either_way = [&](LogicalTypeId a, LogicalTypeId b) {
    return (stored.id() == a && type.id() == b) || (stored.id() == b && type.id() == a);
  };
  if (stored == type) return Kind::kSame;
  if (type.id() == VARIANT) return HoldsVariantBytes(column) ? std::optional(Kind::kVariantBytes) : std::nullopt;
  if (stored.InternalType() == type.InternalType()) {
    if (type.id() == VARCHAR && stored.id() != VARCHAR) return Kind::kText;
    if (type.InternalType() == duckdb::PhysicalType::VARCHAR) return Kind::kRelabel;
    // Files count from 1970 in UTC whatever they say about zones, and INT96 says nothing.
    if (either_way(TIMESTAMP, TIMESTAMP_TZ) || either_way(TIMESTAMP_NS, TIMESTAMP_TZ_NS)) return Kind::kRelabel;
    if (stored.IsIntegral() && (IsPointInTime(type.id()) || type.id() == TIME)) return Kind::kRelabel;
  }
  const bool drops_fraction = type.IsIntegral() && !stored.IsIntegral();
  const bool drops_time = type.id() == DATE;
  const bool widens = (stored.IsNumeric() && type.IsNumeric() && !drops_fraction) ||
                      (IsPointInTime(stored.id()) && IsPointInTime(type.id()) && !drops_time) ||
                      (IsTimeOfDay(stored.id()) && IsTimeOfDay(type.id())) || either_way(BLOB, UUID);
  return widens ? std::optional(Kind::kCast) : std::nullopt;
}

// Makes the nested conversion decode what its children do. It needs no work if they need none and lie as stored.
Conversion Nest(Kind kind, size_t position, bool same_type, std::vector<Conversion> children) {
  duckdb::vector<ColumnIndex> parts;
  bool same = same_type;
  for (size_t i = 0; i < children.size(); ++i) {
    const Conversion& child = children[i];
    if (child.kind == Kind::kConstant) {
      // DuckDB gives NULL for a member that it does not decode.
      same = same && child.constant.IsNull();
    } else {
      parts.push_back(child.stored);
      same = same && child.kind == Kind::kSame && child.stored.GetPrimaryIndex() == i;
    }
  }
  same = same && !parts.empty();
  return {same ? Kind::kSame : kind, Value(), ColumnIndex(position, std::move(parts)), std::move(children)};
}

}  // namespace

Conversion ColumnMatcher::Match(const Field& field, const ColumnIndex& wanted,
                                std::span<const StoredColumn> columns) const {
  const auto partition = partition_values_.find(field.id);
  if (partition != partition_values_.end()) return ConstantOf(partition->second, field.type);
  return MatchMember(field, wanted, columns);
}

std::optional<size_t> ColumnMatcher::Find(const Field& field, size_t likely,
                                          std::span<const StoredColumn> columns) const {
  const auto first = [&](const auto& matches) -> std::optional<size_t> {
    if (likely < columns.size() && matches(columns[likely])) return likely;
    const auto found = std::ranges::find_if(columns, matches);
    return found == columns.end() ? std::nullopt : std::optional<size_t>(found - columns.begin());
  };
  if (matching_ == Matching::kByName) {
    return first([&](const StoredColumn& column) { return column.name == field.FileName(); });
  }
  const auto by_id = first([&](const StoredColumn& column) {
    if (column.identifier.IsNull()) return false;
    // For a list of two levels, DuckDB reports the id of the element.
    const FieldId id = column.GetIdentifierFieldId();
    return id == field.id || (field.type.id() == LogicalTypeId::LIST && id == field.children[0].id && id > 0);
  });
  return by_id ? by_id : first([&](const StoredColumn& column) {
    const std::string& name = column.name.GetIdentifierName();
    return column.identifier.IsNull() &&
           (name == field.physical_name || std::ranges::count(field.mapped_names, name) > 0);
  });
}

Conversion ColumnMatcher::MatchMember(const Field& field, const ColumnIndex& wanted,
                                      std::span<const StoredColumn> columns) const {
  if (const auto position = Find(field, wanted.GetPrimaryIndex(), columns)) {
    return Convert(field, wanted, columns[*position], *position);
  }
  const auto partition = partition_values_.find(field.id);
  return ConstantOf(partition == partition_values_.end() ? field.initial_default : partition->second, field.type);
}

Conversion ColumnMatcher::Convert(const Field& field, const ColumnIndex& wanted, const StoredColumn& column,
                                  size_t position) const {
  const LogicalTypeId type = field.type.id();
  const LogicalTypeId stored = column.type.id();
  const bool same_type = field.type == column.type;
  const auto whole = [&](size_t child, const StoredColumn& part) {
    return Convert(field.children[child], ColumnIndex(child), part, child);
  };
  if (stored == LogicalTypeId::SQLNULL || type == LogicalTypeId::SQLNULL) return ConstantOf(Value(), field.type);

  if (type == LogicalTypeId::STRUCT && stored == type) {
    std::vector<Conversion> members;
    for (size_t i = 0; i < field.children.size(); ++i) {
      const Field& member = field.children[i];
      const auto& chosen = wanted.GetChildIndexes();
      const auto choice = std::ranges::find(chosen, i, &ColumnIndex::GetPrimaryIndex);
      // Two choices of one member may name different parts of it.
      const auto choices = std::ranges::count(chosen, i, &ColumnIndex::GetPrimaryIndex);
      members.push_back(choices == 0 && !chosen.empty()
                            ? ConstantOf(Value(), member.type)
                            : MatchMember(member, choices == 1 ? *choice : ColumnIndex(i), column.children));
    }
    return Nest(Kind::kStruct, position, same_type, std::move(members));
  }
  if (type == LogicalTypeId::LIST && stored == type) {
    const Field& element = field.children[0];
    const StoredColumn& part = column.children.at(0);
    const bool unwrapped = element.type.id() == LogicalTypeId::STRUCT && element.children.size() == 1 &&
                           part.type.id() != LogicalTypeId::STRUCT && part.type.id() != LogicalTypeId::SQLNULL;
    if (!unwrapped) return Nest(Kind::kList, position, same_type, {whole(0, part)});
    const Conversion member = Convert(element.children[0], ColumnIndex(0), part, 0);
    return Nest(Kind::kList, position, false, {{Kind::kOnlyMember, Value(), member.stored, {member}}});
  }
  if (type == LogicalTypeId::MAP && stored == type) {
    const auto& parts = column.children.at(0).children;
    return Nest(Kind::kList, position, same_type,
                {Nest(Kind::kStruct, 0, same_type, {whole(0, parts.at(0)), whole(1, parts.at(1))})});
  }
  if (const auto kind = LeafKind(column, field.type)) return {*kind, Value(), ColumnIndex(position), {}};
  throw Error(ErrorKind::kCorrupt, "it stores ", field.name, " as ", column.type.ToString(), ", where the table has ",
              field.type.ToString());
}

}  // namespace lakebed::parquet
