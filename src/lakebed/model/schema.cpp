#include "lakebed/model/schema.hpp"

#include <algorithm>
#include <utility>

#include "duckdb/common/string_util.hpp"

namespace lakebed {
namespace {

bool AppendPath(const std::vector<Field>& fields, FieldId id, std::vector<const Field*>& path) {
  for (const Field& field : fields) {
    path.push_back(&field);
    if (field.id == id || AppendPath(field.children, id, path)) return true;
    path.pop_back();
  }
  return false;
}

void VisitFields(const std::vector<Field>& fields, const std::function<void(const Field&)>& visit) {
  for (const Field& field : fields) {
    visit(field);
    VisitFields(field.children, visit);
  }
}

void NumberFields(std::vector<Field>& fields, FieldId& last_id) {
  for (Field& field : fields) {
    field.id = ++last_id;
    NumberFields(field.children, last_id);
  }
}

bool SameFields(const std::vector<Field>& left, const std::vector<Field>& right) {
  return std::ranges::equal(left, right, [](const Field& a, const Field& b) {
    return a.name == b.name && a.type == b.type && a.required == b.required && SameFields(a.children, b.children);
  });
}

}  // namespace

Field Field::Of(std::string name, const LogicalType& type) {
  Field field;
  field.name = std::move(name);
  field.type = type;
  switch (type.id()) {
    case LogicalTypeId::STRUCT:
      for (const auto& [member, member_type] : duckdb::StructType::GetChildTypes(type)) {
        field.children.push_back(Of(member.GetIdentifierName(), member_type));
      }
      break;
    case LogicalTypeId::LIST:
      field.children.push_back(Of("element", duckdb::ListType::GetChildType(type)));
      break;
    case LogicalTypeId::ARRAY:
      field.children.push_back(Of("element", duckdb::ArrayType::GetChildType(type)));
      break;
    case LogicalTypeId::MAP:
      field.children.push_back(Of("key", duckdb::MapType::KeyType(type)));
      field.children.push_back(Of("value", duckdb::MapType::ValueType(type)));
      field.children[0].required = true;
      break;
    default:
      break;
  }
  return field;
}

void Field::RefreshType() {
  for (Field& child : children) child.RefreshType();
  switch (type.id()) {
    case LogicalTypeId::STRUCT: {
      duckdb::child_list_t<LogicalType> members;
      for (const Field& child : children) members.emplace_back(duckdb::Identifier(child.name), child.type);
      type = LogicalType::STRUCT(std::move(members));
      break;
    }
    case LogicalTypeId::LIST:
      type = LogicalType::LIST(children.at(0).type);
      break;
    case LogicalTypeId::ARRAY:
      type = LogicalType::ARRAY(children.at(0).type, duckdb::ArrayType::GetSize(type));
      break;
    case LogicalTypeId::MAP:
      type = LogicalType::MAP(children.at(0).type, children.at(1).type);
      break;
    default:
      break;
  }
}

bool SameColumn(const Field& left, const Field& right) {
  if (left.physical_name.empty() && right.physical_name.empty()) return left.id == right.id;
  return duckdb::StringUtil::CIEquals(left.FileName(), right.FileName());
}

Schema Schema::Of(std::vector<Field> fields) {
  Schema schema;
  schema.fields = std::move(fields);
  FieldId last_id = 0;
  NumberFields(schema.fields, last_id);
  return schema;
}

const Field* Schema::Find(FieldId id) const {
  const auto path = PathTo(id);
  return path.empty() ? nullptr : path.back();
}

const Field* Schema::Find(std::string_view name) const {
  const auto found = std::ranges::find_if(fields, [&](const Field& field) {
    return duckdb::StringUtil::CIEquals(field.name.data(), field.name.size(), name.data(), name.size());
  });
  return found == fields.end() ? nullptr : &*found;
}

std::vector<const Field*> Schema::PathTo(FieldId id) const {
  std::vector<const Field*> path;
  AppendPath(fields, id, path);
  return path;
}

std::optional<size_t> Schema::IndexOf(FieldId id) const {
  const auto found = std::ranges::find(fields, id, &Field::id);
  return found == fields.end() ? std::nullopt : std::optional<size_t>(found - fields.begin());
}

void Schema::Visit(const std::function<void(const Field&)>& visit) const { VisitFields(fields, visit); }

duckdb::vector<LogicalType> Schema::Types() const {
  duckdb::vector<LogicalType> types;
  types.reserve(fields.size());
  for (const Field& field : fields) types.push_back(field.type);
  return types;
}

bool SameShape(const Schema& left, const Schema& right) { return SameFields(left.fields, right.fields); }

}  // namespace lakebed
