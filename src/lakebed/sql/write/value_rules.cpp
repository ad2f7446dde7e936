#include "lakebed/sql/write/value_rules.hpp"

#include <algorithm>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "duckdb/common/vector/list_vector.hpp"
#include "duckdb/common/vector/map_vector.hpp"
#include "duckdb/common/vector/struct_vector.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::sql {
namespace {

// The positions in a vector that belong to a row: all `count`, or those listed.
struct Positions {
  duckdb::idx_t count = 0;
  const duckdb::idx_t* list = nullptr;

  duckdb::idx_t operator[](duckdb::idx_t index) const { return list != nullptr ? list[index] : index; }
};

bool CanBeInfinite(const LogicalType& type) {
  return type.IsTemporal() && type.id() != LogicalTypeId::TIME && type.id() != LogicalTypeId::TIME_TZ &&
         type.id() != LogicalTypeId::TIME_NS;
}

bool HasValueRule(const Field& field) {
  return field.required || field.max_length || field.fixed_length || CanBeInfinite(field.type) ||
         std::ranges::any_of(field.children, HasValueRule);
}

template <typename Integer>
void CheckFinite(const std::string& name, const duckdb::Vector& vector, Positions positions) {
  duckdb::UnifiedVectorFormat format;
  vector.ToUnifiedFormat(format);
  const auto* data = duckdb::UnifiedVectorFormat::GetDataUnsafe<Integer>(format);
  for (duckdb::idx_t index = 0; index < positions.count; ++index) {
    const duckdb::idx_t position = format.sel->get_index(positions[index]);
    constexpr Integer kInfinity = std::numeric_limits<Integer>::max();
    if ((data[position] == kInfinity || data[position] == -kInfinity) && format.validity.RowIsValid(position)) {
      throw Error(ErrorKind::kConstraint, "Column ", name, " cannot hold '", vector.GetValue(positions[index]),
                  "', which other engines cannot read. Use NULL, or a date such as 9999-12-31.");
    }
  }
}

void CheckLength(const Field& field, const std::string& name, const duckdb::Vector& vector, Positions positions) {
  const auto values = vector.Values<duckdb::string_t>();
  for (duckdb::idx_t index = 0; index < positions.count; ++index) {
    const auto entry = values[positions[index]];
    if (!entry.IsValid()) continue;
    const std::string_view text(entry.GetValue().GetData(), entry.GetValue().GetSize());
    if (field.fixed_length && std::ssize(text) != *field.fixed_length) {
      throw Error(ErrorKind::kConstraint, "Column ", name, " holds exactly ", *field.fixed_length, " bytes, not ",
                  text.size());
    }
    const auto starts_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; };
    if (field.max_length && std::ranges::count_if(text, starts_character) > *field.max_length) {
      throw Error(ErrorKind::kConstraint, "Column ", name, " holds at most ", *field.max_length, " characters: '", text,
                  "' is too long");
    }
  }
}

void CheckField(const Field& field, const std::string& name, duckdb::Vector& vector, Positions positions);

void CheckChildren(const Field& field, const std::string& name, duckdb::Vector& vector, Positions positions) {
  vector.Flatten();
  const LogicalTypeId kind = field.type.id();
  const auto validity = vector.Validity();
  std::vector<duckdb::idx_t> inner;
  for (duckdb::idx_t index = 0; index < positions.count; ++index) {
    const duckdb::idx_t position = positions[index];
    if (!validity.IsValid(position)) continue;
    if (kind == LogicalTypeId::STRUCT) {
      inner.push_back(position);
      continue;
    }
    const duckdb::list_entry_t entry = duckdb::FlatVector::GetData<duckdb::list_entry_t>(vector)[position];
    for (duckdb::idx_t offset = 0; offset < entry.length; ++offset) inner.push_back(entry.offset + offset);
  }
  if (inner.empty()) return;
  duckdb::Vector& holder = kind == LogicalTypeId::STRUCT ? vector : duckdb::ListVector::GetChildMutable(vector);
  for (size_t index = 0; index < field.children.size(); ++index) {
    const Field& child = field.children[index];
    CheckField(child, name + "." + child.name,
               kind == LogicalTypeId::LIST ? holder : duckdb::StructVector::GetEntries(holder)[index],
               {inner.size(), inner.data()});
  }
}

void CheckField(const Field& field, const std::string& name, duckdb::Vector& vector, Positions positions) {
  if (!HasValueRule(field)) return;
  if (const auto validity = vector.Validity(); field.required && validity.CanHaveNull()) {
    for (duckdb::idx_t index = 0; index < positions.count; ++index) {
      if (!validity.IsValid(positions[index])) {
        throw Error(ErrorKind::kConstraint, "NOT NULL constraint failed: column ", name, " cannot hold NULL");
      }
    }
  }
  if (!field.children.empty()) {
    CheckChildren(field, name, vector, positions);
  } else if (field.type.id() == LogicalTypeId::DATE) {
    CheckFinite<int32_t>(name, vector, positions);
  } else if (CanBeInfinite(field.type)) {
    CheckFinite<int64_t>(name, vector, positions);
  } else if (field.type.InternalType() == duckdb::PhysicalType::VARCHAR && (field.max_length || field.fixed_length)) {
    CheckLength(field, name, vector, positions);
  }
}

}  // namespace

void CheckValues(const Field& field, duckdb::Vector& values, duckdb::idx_t count) {
  CheckField(field, field.name, values, {count, nullptr});
}

}  // namespace lakebed::sql
