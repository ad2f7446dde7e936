#include "lakebed/iceberg/schema_json.hpp"

#include <array>
#include <charconv>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/iceberg/damage.hpp"
#include "lakebed/iceberg/values.hpp"
#include "lakebed/model/type_fit.hpp"

namespace lakebed::iceberg {
namespace {

constexpr std::array<std::pair<std::string_view, LogicalTypeId>, 14> kPlainTypes = {{
    {"boolean", LogicalTypeId::BOOLEAN},
    {"int", LogicalTypeId::INTEGER},
    {"long", LogicalTypeId::BIGINT},
    {"float", LogicalTypeId::FLOAT},
    {"double", LogicalTypeId::DOUBLE},
    {"date", LogicalTypeId::DATE},
    {"time", LogicalTypeId::TIME},
    {"timestamp", LogicalTypeId::TIMESTAMP},
    {"timestamptz", LogicalTypeId::TIMESTAMP_TZ},
    {"timestamp_ns", LogicalTypeId::TIMESTAMP_NS},
    {"timestamptz_ns", LogicalTypeId::TIMESTAMP_TZ_NS},
    {"string", LogicalTypeId::VARCHAR},
    {"uuid", LogicalTypeId::UUID},
    {"binary", LogicalTypeId::BLOB},
}};

// The number after the first `mark`, or -1.
int NumberAfter(std::string_view text, char mark) {
  const size_t start = text.find_first_not_of(' ', text.find(mark) + 1);
  int number = -1;
  if (start != std::string_view::npos) std::from_chars(text.data() + start, text.data() + text.size(), number);
  return number;
}

class SchemaParser {
 public:
  explicit SchemaParser(std::string_view path) : path_(path) {}

  std::vector<Field> Members(const Json& json, size_t depth) {
    std::vector<Field> fields;
    for (const Json& member : json["fields"].Items()) {
      Field field = Typed(member["id"], member["name"].String(), member["required"].Bool(), member["type"], depth);
      field.comment = member["doc"].StringOr();
      if (member["initial-default"]) field.initial_default = ParseDefault(member["initial-default"], field);
      if (member["write-default"]) field.write_default = ParseDefault(member["write-default"], field);
      fields.push_back(std::move(field));
    }
    TellNamesApart(fields);
    return fields;
  }

 private:
  // Iceberg's names may differ in case alone, which DuckDB's may not. The later ones get a number.
  static void TellNamesApart(std::vector<Field>& fields) {
    std::set<std::string> names;
    std::vector<Field*> twins;
    for (Field& field : fields) {
      if (!names.insert(duckdb::StringUtil::Lower(field.name)).second) twins.push_back(&field);
    }
    int number = 0;
    for (Field* field : twins) {
      const std::string stored = field->format_data[kStoredName] = field->name;
      while (!names.insert(duckdb::StringUtil::Lower(field->name)).second) field->name = Concat(stored, "_", ++number);
    }
  }

  Field Typed(const Json& id, std::string_view name, bool required, const Json& type, size_t depth) {
    Field field;
    field.id = id.Int32();
    field.name = name;
    field.required = required;
    if (depth > kMaxNesting) ThrowDamaged(path_, "a column nests more than ", kMaxNesting, " levels deep");
    if (field.id < 0 || !ids_.insert(field.id).second) ThrowDamaged(path_, "field id ", field.id, " is not unique");
    if (type.IsString()) {
      SetPrimitive(field, duckdb::StringUtil::Lower(std::string(type.String())));
    } else {
      SetNested(field, type, depth + 1);
    }
    return field;
  }

  void SetNested(Field& field, const Json& type, size_t depth) {
    const std::string_view kind = type["type"].String();
    if (kind == "list") {
      field.children.push_back(
          Typed(type["element-id"], "element", type["element-required"].Bool(), type["element"], depth));
      field.type = LogicalType::LIST(field.children[0].type);
    } else if (kind == "map") {
      field.children.push_back(Typed(type["key-id"], "key", true, type["key"], depth));
      field.children.push_back(Typed(type["value-id"], "value", type["value-required"].Bool(), type["value"], depth));
      field.type = LogicalType::MAP(field.children[0].type, field.children[1].type);
    } else if (kind == "struct") {
      field.children = Members(type, depth);
      if (field.children.empty()) RefuseType(field, "struct<>");
      duckdb::child_list_t<LogicalType> members;
      for (const Field& child : field.children) members.emplace_back(duckdb::Identifier(child.name), child.type);
      field.type = LogicalType::STRUCT(std::move(members));
    } else {
      RefuseType(field, kind);
    }
  }

  void SetPrimitive(Field& field, const std::string& name) const {
    for (const auto& [plain_name, id] : kPlainTypes) {
      if (name == plain_name) {
        field.type = id;
        return;
      }
    }
    if (name.starts_with("decimal(")) {
      const int width = NumberAfter(name, '(');
      const int scale = NumberAfter(name, ',');
      if (width < 1 || width > duckdb::DecimalType::MaxWidth() || scale < 0 || scale > width) RefuseType(field, name);
      field.type = LogicalType::DECIMAL(width, scale);
    } else if (name.starts_with("fixed[") && NumberAfter(name, '[') > 0) {
      field.type = LogicalType::BLOB;
      field.fixed_length = NumberAfter(name, '[');
    } else if (name == "variant") {
      field.type = LogicalType::VARIANT();
    } else if (name == "unknown") {
      // Always NULL, which DuckDB also shows as an integer.
      field.type = LogicalType::INTEGER;
      field.format_data[kReadOnlyType] = name;
    } else if (name.starts_with("geometry") || name.starts_with("geography")) {
      field.type = LogicalType::GEOMETRY();
      field.format_data[kReadOnlyType] = name;
    } else {
      RefuseType(field, name);
    }
  }

  [[noreturn]] void RefuseType(const Field& field, std::string_view type) const {
    throw Error(ErrorKind::kUnsupported, "Column \"", field.name, "\" in ", path_, " has the type ", type,
                ", which Lakebed cannot read.");
  }

  std::string_view path_;
  std::set<FieldId> ids_;
};

std::string PrimitiveTypeName(const Field& field) {
  if (field.fixed_length) return Concat("fixed[", *field.fixed_length, "]");
  if (field.type.id() == LogicalTypeId::VARIANT) return "variant";
  if (field.type.id() == LogicalTypeId::DECIMAL) {
    return Concat("decimal(", int{duckdb::DecimalType::GetWidth(field.type)}, ", ",
                  int{duckdb::DecimalType::GetScale(field.type)}, ")");
  }
  for (const auto& [name, id] : kPlainTypes) {
    if (field.type.id() == id) return std::string(name);
  }
  throw Error(ErrorKind::kUnsupported, "Lakebed cannot write column \"", field.name, "\" of type ",
              field.type.ToString(), " to an Iceberg table.");
}

void WriteFieldType(JsonWriter& json, const Field& field);

void WriteStructFields(JsonWriter& json, const std::vector<Field>& fields) {
  json.Key("fields").BeginArray();
  for (const Field& field : fields) {
    json.BeginObject().Key("id").Int(field.id).Key("name").String(field.name).Key("required").Bool(field.required);
    WriteFieldType(json.Key("type"), field);
    if (!field.comment.empty()) json.Key("doc").String(field.comment);
    if (!field.initial_default.IsNull()) WriteDefault(json.Key("initial-default"), field.initial_default, field);
    if (!field.write_default.IsNull()) WriteDefault(json.Key("write-default"), field.write_default, field);
    json.EndObject();
  }
  json.EndArray();
}

void WriteFieldType(JsonWriter& json, const Field& field) {
  const std::vector<Field>& children = field.children;
  switch (field.type.id()) {
    case LogicalTypeId::STRUCT:
      WriteStructFields(json.BeginObject().Key("type").String("struct"), children);
      json.EndObject();
      break;
    case LogicalTypeId::LIST:
      json.BeginObject().Key("type").String("list").Key("element-id").Int(children[0].id);
      WriteFieldType(json.Key("element"), children[0]);
      json.Key("element-required").Bool(children[0].required).EndObject();
      break;
    case LogicalTypeId::MAP:
      json.BeginObject().Key("type").String("map").Key("key-id").Int(children[0].id);
      WriteFieldType(json.Key("key"), children[0]);
      WriteFieldType(json.Key("value-id").Int(children[1].id).Key("value"), children[1]);
      json.Key("value-required").Bool(children[1].required).EndObject();
      break;
    default:
      json.String(PrimitiveTypeName(field));
  }
}

using MappedNames = std::unordered_map<FieldId, std::vector<std::string>>;

void CollectMappedNames(const Json& mapping, MappedNames& names) {
  for (const Json& entry : mapping.Items()) {
    if (entry["field-id"]) {
      for (const Json& name : entry["names"].Items()) names[entry["field-id"].Int32()].emplace_back(name.String());
    }
    CollectMappedNames(entry["fields"], names);
  }
}

void SetMappedNames(std::vector<Field>& fields, MappedNames& names) {
  for (Field& field : fields) {
    field.mapped_names = std::move(names[field.id]);
    SetMappedNames(field.children, names);
  }
}

}  // namespace

Schema ParseSchema(std::string_view json, std::string_view path) {
  JsonParser parser;
  const Json root = parser.Parse(json, path);
  if (!root["fields"]) root["fields"].Reject("an array");
  Schema schema;
  schema.matching = Matching::kById;
  schema.fields = SchemaParser(path).Members(root, 1);
  for (const Json& id : root["identifier-field-ids"].Items()) schema.identifier_fields.push_back(id.Int32());
  return schema;
}

std::string SchemaJson(const Schema& schema, int32_t schema_id) {
  JsonWriter json;
  json.BeginObject().Key("type").String("struct").Key("schema-id").Int(schema_id);
  if (!schema.identifier_fields.empty()) {
    json.Key("identifier-field-ids").BeginArray();
    for (const FieldId id : schema.identifier_fields) json.Int(id);
    json.EndArray();
  }
  WriteStructFields(json, schema.fields);
  return json.EndObject().Take();
}

void ApplyNameMapping(TableMetadata& metadata, std::string_view path) {
  const auto mapping = metadata.properties.find("schema.name-mapping.default");
  if (mapping == metadata.properties.end()) return;
  JsonParser parser;
  MappedNames names;
  CollectMappedNames(parser.Parse(mapping->second, Concat(mapping->first, " in ", path)), names);
  SetMappedNames(metadata.schema.fields, names);
}

PartitionSpec ParseSpec(int32_t spec_id, const Json& fields) {
  PartitionSpec spec{.id = spec_id};
  if (!fields) fields.Reject("an array");
  for (const Json& json : fields.Items()) {
    PartitionField field;
    // Version 3 lists the sources of a transform that takes several. None is defined, so it will be an unknown one.
    const std::vector<Json> sources = json["source-ids"].Items();
    field.source_id = (json["source-id"] || sources.empty() ? json["source-id"] : sources[0]).Int32();
    field.transform = Transform::Parse(json["transform"].String());
    field.id =
        json["field-id"] ? json["field-id"].Int32() : kFirstPartitionFieldId + static_cast<FieldId>(spec.fields.size());
    field.name = json["name"].String();
    spec.fields.push_back(std::move(field));
  }
  return spec;
}

std::string SpecFieldsJson(const PartitionSpec& spec) {
  JsonWriter json;
  json.BeginArray();
  for (const PartitionField& field : spec.fields) {
    json.BeginObject().Key("name").String(field.name).Key("transform").String(field.transform.ToString());
    json.Key("source-id").Int(field.source_id).Key("field-id").Int(field.id).EndObject();
  }
  return json.EndArray().Take();
}

std::string SpecJson(const PartitionSpec& spec) {
  return JsonWriter()
      .BeginObject()
      .Key("spec-id")
      .Int(spec.id)
      .Key("fields")
      .Raw(SpecFieldsJson(spec))
      .EndObject()
      .Take();
}

}  // namespace lakebed::iceberg
