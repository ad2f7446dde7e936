#include "lakebed/delta/schema_json.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <unordered_set>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "duckdb/common/types/hash.hpp"
#include "lakebed/delta/values.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/model/type_fit.hpp"

namespace lakebed::delta {
namespace {

constexpr const char* kIdKey = "delta.columnMapping.id";
constexpr const char* kPhysicalNameKey = "delta.columnMapping.physicalName";
constexpr const char* kTypeChangesKey = "delta.typeChanges";
constexpr const char* kTextTypeKey = "__CHAR_VARCHAR_TYPE_STRING";
// Not a key of the log: where `format_data` keeps a Spark user-defined type, which is read as its SQL type.
constexpr const char* kUserTypeKey = "";

constexpr auto kTypeNames = std::to_array<std::pair<std::string_view, LogicalTypeId>>({
    {"string", LogicalTypeId::VARCHAR},
    {"long", LogicalTypeId::BIGINT},
    {"integer", LogicalTypeId::INTEGER},
    {"short", LogicalTypeId::SMALLINT},
    {"byte", LogicalTypeId::TINYINT},
    {"float", LogicalTypeId::FLOAT},
    {"double", LogicalTypeId::DOUBLE},
    {"boolean", LogicalTypeId::BOOLEAN},
    {"binary", LogicalTypeId::BLOB},
    {"date", LogicalTypeId::DATE},
    {"timestamp", LogicalTypeId::TIMESTAMP_TZ},
    {"timestamp_ntz", LogicalTypeId::TIMESTAMP},
    {"variant", LogicalTypeId::VARIANT},
    {"void", LogicalTypeId::SQLNULL},
});

// The numbers of a text such as `decimal(10, 2)`; none unless it starts with `name`.
std::vector<int64_t> TypeArguments(std::string_view text, std::string_view name) {
  std::vector<int64_t> arguments;
  if (!text.starts_with(name) || !text.substr(name.size()).starts_with('(') || !text.ends_with(')')) return arguments;
  const std::string inside(text.substr(name.size() + 1, text.size() - name.size() - 2));
  for (std::string argument : duckdb::StringUtil::Split(inside, ',')) {
    duckdb::StringUtil::Trim(argument);
    arguments.push_back(ParseNumber<int64_t>(argument).value_or(-1));
  }
  return arguments;
}

std::optional<int64_t> LengthOfTextType(std::string_view text) {
  for (const std::string_view name : {"char", "varchar"}) {
    if (const auto arguments = TypeArguments(text, name); arguments.size() == 1 && arguments[0] >= 0)
      return arguments[0];
  }
  return std::nullopt;
}

std::optional<LogicalType> TypeNamed(std::string_view name) {
  for (const auto& [known, id] : kTypeNames) {
    if (known == name) return id == LogicalTypeId::VARIANT ? LogicalType::VARIANT() : LogicalType(id);
  }
  if (LengthOfTextType(name)) return LogicalType::VARCHAR;
  const auto digits = name == "decimal" ? std::vector<int64_t>{10, 0} : TypeArguments(name, "decimal");
  if (digits.size() != 2 || digits[0] < 1 || digits[0] > 38 || digits[1] < 0 || digits[1] > digits[0])
    return std::nullopt;
  return LogicalType::DECIMAL(digits[0], digits[1]);
}

// Previews of type widening let an integer become any decimal that holds it, which later versions do not.
bool FitsDecimal(const LogicalType& from, const LogicalType& to) {
  uint8_t digits = 0;
  uint8_t scale = 0;
  return from.IsIntegral() && to.id() == LogicalTypeId::DECIMAL && from.GetDecimalProperties(digits, scale) &&
         digits <= duckdb::DecimalType::GetWidth(to) - duckdb::DecimalType::GetScale(to);
}

class SchemaReader {
 public:
  SchemaReader(bool mapped, std::string_view source) : mapped_(mapped), source_(source) {}

  std::vector<Field> Members(const Json& type, const std::string& parent, size_t depth) {
    std::vector<Field> fields;
    std::set<std::string> names;
    for (const Json& member : type["fields"].Items()) {
      Field& field = fields.emplace_back();
      field.name = field.physical_name = member["name"].String();
      if (!names.insert(duckdb::StringUtil::Lower(field.name)).second) Reject(field, "is named twice");
      field.required = !member["nullable"].BoolOr(true);
      ReadMetadata(member["metadata"], field);
      if (member["type"].IsObject() && member["type"]["sqlType"])
        field.format_data[kUserTypeKey] = member["type"].Dump();
      ReadType(member["type"], parent, depth, field);
    }
    if (fields.empty()) {
      throw Error(ErrorKind::kUnsupported, "The schema in ", source_, " has a struct or table with no columns, ",
                  "which Lakebed cannot read. Add a column with the engine that wrote it.");
    }
    return fields;
  }

 private:
  [[noreturn]] void Reject(const Field& field, std::string_view problem) const {
    throw Error(ErrorKind::kCorrupt, "The schema in ", source_, " is damaged: column \"", field.name, "\" ", problem);
  }

  // In a range that no table's own ids reach.
  FieldId MadeUpId(const std::string& path) {
    constexpr FieldId kFirst = 1 << 30;
    FieldId id = kFirst + static_cast<FieldId>(duckdb::Hash(path.data(), path.size()) % (kFirst / 2));
    while (!ids_.insert(id).second) ++id;
    return id;
  }

  void ReadType(const Json& type, const std::string& parent, size_t depth, Field& field) {
    if (type.IsObject() && type["sqlType"]) return ReadType(type["sqlType"], parent, depth, field);
    if (depth > kMaxNesting) Reject(field, Concat("is nested more than ", kMaxNesting, " levels deep"));
    const std::string path = parent + '\n' + duckdb::StringUtil::Lower(field.FileName());
    if (field.id == kNewField) field.id = MadeUpId(path);
    const auto add_part = [&](const char* name, const Json& part_type, bool nullable) {
      Field part;
      part.name = name;
      part.required = !nullable;
      ReadType(part_type, path, depth + 1, part);
      return field.children.emplace_back(std::move(part)).type;
    };
    const std::string_view kind = type.IsObject() ? type["type"].String() : type.String();
    if (type.IsObject() && kind == "struct") {
      field.children = Members(type, path, depth + 1);
      duckdb::child_list_t<LogicalType> members;
      for (const Field& child : field.children) members.emplace_back(child.name, child.type);
      field.type = LogicalType::STRUCT(std::move(members));
    } else if (type.IsObject() && kind == "array") {
      field.type = LogicalType::LIST(add_part("element", type["elementType"], type["containsNull"].BoolOr(true)));
    } else if (type.IsObject() && kind == "map") {
      const LogicalType key = add_part("key", type["keyType"], false);
      field.type = LogicalType::MAP(key, add_part("value", type["valueType"], type["valueContainsNull"].BoolOr(true)));
    } else if (std::optional<LogicalType> named = TypeNamed(kind)) {
      field.type = std::move(*named);
    } else {
      throw Error(ErrorKind::kUnsupported, "Column \"", field.name, "\" in ", source_, " has the type ", kind,
                  ", which Lakebed cannot read.");
    }
  }

  void ReadMetadata(const Json& metadata, Field& field) {
    if (mapped_) {
      field.physical_name = metadata[kPhysicalNameKey].String();
      field.id = metadata[kIdKey].Int32();
      if (field.id < 0 || !ids_.insert(field.id).second) Reject(field, "has no id of its own");
    }
    if (metadata["delta.identity.start"]) {
      field.identity = Identity{metadata["delta.identity.start"].Int(), metadata["delta.identity.step"].Int(),
                                metadata["delta.identity.highWaterMark"].OptionalInt(),
                                metadata["delta.identity.allowExplicitInsert"].BoolOr(false)};
    }
    for (const auto& [key, value] : metadata.Members()) {
      if (key == "comment" && value.IsString()) {
        field.comment = value.String();
      } else if (key == "CURRENT_DEFAULT") {
        field.default_expression = value.String();
      } else if (key == "delta.generationExpression") {
        field.generation_expression = value.String();
      } else if (key == "delta.invariants") {
        field.invariant = JsonParser().Parse(value.String(), source_)["expression"]["expression"].String();
      } else if (key != kIdKey && key != kPhysicalNameKey && key != kUserTypeKey &&
                 !key.starts_with("delta.identity.")) {
        field.format_data.emplace(key, value.Dump());
      }
    }
    field.max_length = LengthOfTextType(metadata[kTextTypeKey].StringOr());
    for (const Json& change : metadata[kTypeChangesKey].Items()) CheckTypeChange(change, field);
  }

  void CheckTypeChange(const Json& change, const Field& field) const {
    const std::optional<LogicalType> from = TypeNamed(change["fromType"].Text());
    const std::optional<LogicalType> to = TypeNamed(change["toType"].Text());
    if (from == LogicalType(LogicalType::SQLNULL) ||
        (from && to && (from == to || IsWidening(*from, *to) || FitsDecimal(*from, *to))))
      return;
    throw Error(ErrorKind::kUnsupported, "Column \"", field.name, "\" in ", source_, " was changed from ",
                change["fromType"].Text(), " to ", change["toType"].Text(), ", which Lakebed cannot read.");
  }

  bool mapped_;
  std::string_view source_;
  std::unordered_set<FieldId> ids_;
};

void WriteFieldMetadata(JsonWriter& json, const Field& field, bool mapped) {
  json.BeginObject();
  for (const auto& [key, value] : field.format_data) {
    if (key != kUserTypeKey) json.Key(key).Raw(value);
  }
  const auto text = [&](const char* key, const std::string& value) {
    if (!value.empty()) json.Key(key).String(value);
  };
  text("comment", field.comment);
  text("CURRENT_DEFAULT", field.default_expression);
  text("delta.generationExpression", field.generation_expression);
  if (!field.invariant.empty()) {
    text("delta.invariants", R"({"expression":{"expression":)" + JsonQuote(field.invariant) + "}}");
  }
  if (field.max_length && !field.format_data.contains(kTextTypeKey)) {
    text(kTextTypeKey, Concat("varchar(", *field.max_length, ")"));
  }
  if (const std::optional<Identity>& identity = field.identity) {
    json.Key("delta.identity.start").Int(identity->start).Key("delta.identity.step").Int(identity->step);
    json.Key("delta.identity.allowExplicitInsert").Bool(identity->allow_explicit_insert);
    if (identity->high_water_mark) json.Key("delta.identity.highWaterMark").Int(*identity->high_water_mark);
  }
  if (mapped) json.Key(kIdKey).Int(field.id).Key(kPhysicalNameKey).String(field.FileName());
  json.EndObject();
}

void WriteStructType(JsonWriter& json, const std::vector<Field>& fields, bool mapped);

void WriteFieldType(JsonWriter& json, const Field& field, bool mapped) {
  if (const auto user_type = field.format_data.find(kUserTypeKey); user_type != field.format_data.end()) {
    json.Raw(user_type->second);
  } else if (field.type.id() == LogicalTypeId::STRUCT) {
    WriteStructType(json, field.children, mapped);
  } else if (field.type.id() == LogicalTypeId::LIST) {
    WriteFieldType(json.BeginObject().Key("type").String("array").Key("elementType"), field.children[0], mapped);
    json.Key("containsNull").Bool(!field.children[0].required).EndObject();
  } else if (field.type.id() == LogicalTypeId::MAP) {
    WriteFieldType(json.BeginObject().Key("type").String("map").Key("keyType"), field.children[0], mapped);
    WriteFieldType(json.Key("valueType"), field.children[1], mapped);
    json.Key("valueContainsNull").Bool(!field.children[1].required).EndObject();
  } else {
    json.String(TypeName(field.type).value());
  }
}

void WriteStructType(JsonWriter& json, const std::vector<Field>& fields, bool mapped) {
  json.BeginObject().Key("type").String("struct").Key("fields").BeginArray();
  for (const Field& field : fields) {
    WriteFieldType(json.BeginObject().Key("name").String(field.name).Key("type"), field, mapped);
    WriteFieldMetadata(json.Key("nullable").Bool(!field.required).Key("metadata"), field, mapped);
    json.EndObject();
  }
  json.EndArray().EndObject();
}

// 0 for a type that is no integer.
size_t IntegerBytes(const LogicalType& type) { return type.IsIntegral() ? GetTypeIdSize(type.InternalType()) : 0; }

}  // namespace

std::vector<Field> ParseSchema(std::string_view text, bool mapped, std::string_view source) {
  if (text.empty()) throw Error(ErrorKind::kCorrupt, "The table's schema in ", source, " has no columns");
  JsonParser parser;
  return SchemaReader(mapped, source).Members(parser.Parse(text, source), "", 1);
}

std::string SchemaJson(const std::vector<Field>& fields, bool mapped) {
  JsonWriter json;
  WriteStructType(json, fields, mapped);
  return json.Take();
}

std::optional<std::string> TypeName(const LogicalType& type) {
  if (type.id() == LogicalTypeId::DECIMAL) {
    return Concat("decimal(", +duckdb::DecimalType::GetWidth(type), ",", +duckdb::DecimalType::GetScale(type), ")");
  }
  for (const auto& [name, id] : kTypeNames) {
    if (id == type.id()) return std::string(name);
  }
  return std::nullopt;
}

bool IsWidening(const LogicalType& from, const LogicalType& to) {
  using duckdb::DecimalType;
  const size_t bytes = IntegerBytes(from);
  switch (to.id()) {
    case LogicalTypeId::DOUBLE:
      return from.id() == LogicalTypeId::FLOAT || (bytes > 0 && bytes <= sizeof(int32_t));
    case LogicalTypeId::TIMESTAMP:
      return from.id() == LogicalTypeId::DATE;
    case LogicalTypeId::DECIMAL: {
      const int whole_digits = DecimalType::GetWidth(to) - DecimalType::GetScale(to);
      if (bytes > 0) return whole_digits >= (bytes == sizeof(int64_t) ? 20 : 10);
      return from.id() == LogicalTypeId::DECIMAL && DecimalType::GetScale(to) >= DecimalType::GetScale(from) &&
             whole_digits >= DecimalType::GetWidth(from) - DecimalType::GetScale(from);
    }
    default:
      return bytes > 0 && IntegerBytes(to) > bytes;
  }
}

void RecordWidening(Field& member, const std::string& path, const LogicalType& from, const LogicalType& to) {
  std::string& changes = member.format_data[kTypeChangesKey];
  JsonWriter json;
  json.BeginArray();
  if (changes.starts_with('[')) {
    for (const std::string_view earlier : SplitJsonArray(changes, "The schema")) json.Raw(earlier);
  }
  json.BeginObject().Key("fromType").String(TypeName(from).value()).Key("toType").String(TypeName(to).value());
  if (!path.empty()) json.Key("fieldPath").String(path);
  changes = json.EndObject().EndArray().Take();
}

void ForgetLength(Field& member) { member.format_data.erase(kTextTypeKey); }

bool WasFloat(const Field& member) {
  const auto changes = member.format_data.find(kTypeChangesKey);
  return changes != member.format_data.end() && changes->second.find("\"float\"") != std::string::npos;
}

}  // namespace lakebed::delta
