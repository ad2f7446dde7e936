#include "lakebed/orc/types.hpp"

#include <charconv>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/model/type_fit.hpp"

namespace lakebed {
namespace {

using parquet::StoredColumn;

constexpr const char* kIdAttribute = "iceberg.id";
constexpr const char* kUnitAttribute = "iceberg.timestamp-unit";

std::string AttributeOf(const orc::Type& type, const char* key) {
  return type.hasAttributeKey(key) ? type.getAttributeValue(key) : "";
}

LogicalType StoredLeafType(const orc::Type& type) {
  const bool has_nanos = AttributeOf(type, kUnitAttribute) == "NANOS";
  switch (type.getKind()) {
    case orc::BOOLEAN:
      return LogicalType::BOOLEAN;
    case orc::BYTE:
    case orc::SHORT:
    case orc::INT:
      return LogicalType::INTEGER;
    case orc::LONG:
      return LogicalType::BIGINT;
    case orc::FLOAT:
      return LogicalType::FLOAT;
    case orc::DOUBLE:
      return LogicalType::DOUBLE;
    case orc::STRING:
    case orc::VARCHAR:
    case orc::CHAR:
    case orc::BINARY:
      return LogicalType::BLOB;
    case orc::DATE:
      return LogicalType::DATE;
    case orc::TIMESTAMP:
      return has_nanos ? LogicalType::TIMESTAMP_NS : LogicalType::TIMESTAMP;
    case orc::TIMESTAMP_INSTANT:
      return has_nanos ? LogicalType::TIMESTAMP_TZ_NS : LogicalType::TIMESTAMP_TZ;
    case orc::DECIMAL:
      if (type.getPrecision() > 0 && type.getPrecision() <= duckdb::DecimalType::MaxWidth() &&
          type.getScale() <= type.getPrecision()) {
        return LogicalType::DECIMAL(type.getPrecision(), type.getScale());
      }
      break;
    default:
      break;
  }
  throw Error(ErrorKind::kCorrupt, "it has a column of the type ", type.toString());
}

StoredColumn StructOfColumns(const std::string& name, duckdb::vector<StoredColumn> members) {
  duckdb::child_list_t<LogicalType> types;
  for (const StoredColumn& member : members) types.emplace_back(member.name, member.type);
  StoredColumn column(name, LogicalType::STRUCT(std::move(types)));
  column.children = std::move(members);
  return column;
}

StoredColumn DescribeColumn(const std::string& name, const orc::Type& type, size_t depth) {
  if (depth > kMaxNesting + 1) throw Error(ErrorKind::kCorrupt, "a column nests more than ", kMaxNesting, " levels");
  const orc::TypeKind kind = type.getKind();
  duckdb::vector<StoredColumn> parts;
  for (uint64_t i = 0; i < type.getSubtypeCount(); ++i) {
    const std::string part = kind == orc::STRUCT ? type.getFieldName(i)
                             : kind == orc::LIST ? "element"
                             : i == 0            ? "key"
                                                 : "value";
    parts.push_back(DescribeColumn(part, *type.getSubtype(i), depth + 1));
  }
  StoredColumn column(name, LogicalType::SQLNULL);
  if (kind == orc::STRUCT && !parts.empty()) {
    column = StructOfColumns(name, std::move(parts));
  } else if (kind == orc::LIST) {
    column.type = LogicalType::LIST(parts.at(0).type);
    column.children = std::move(parts);
  } else if (kind == orc::MAP) {
    column.type = LogicalType::MAP(parts.at(0).type, parts.at(1).type);
    column.children.push_back(StructOfColumns("key_value", std::move(parts)));
  } else {
    column.type = StoredLeafType(type);
  }
  if (const std::string text = AttributeOf(type, kIdAttribute); !text.empty()) {
    FieldId id = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), id).ec != std::errc()) {
      throw Error(ErrorKind::kCorrupt, "a field id is not a number");
    }
    column.identifier = Value::INTEGER(id);
  }
  return column;
}

std::unique_ptr<orc::Type> Marked(orc::TypeKind kind, const char* key, const char* value) {
  std::unique_ptr<orc::Type> type = orc::createPrimitiveType(kind);
  type->setAttribute(key, value);
  return type;
}

std::unique_ptr<orc::Type> OrcTypeOfField(const Field& field);

std::unique_ptr<orc::Type> OrcStructOf(const std::vector<Field>& members) {
  std::unique_ptr<orc::Type> type = orc::createStructType();
  for (const Field& member : members) type->addStructField(member.FileName(), OrcTypeOfField(member));
  return type;
}

std::unique_ptr<orc::Type> BareOrcType(const Field& field) {
  using enum LogicalTypeId;
  switch (const LogicalTypeId id = field.type.id()) {
    case BOOLEAN:
      return orc::createPrimitiveType(orc::BOOLEAN);
    case INTEGER:
      return orc::createPrimitiveType(orc::INT);
    case BIGINT:
    case TIME:
      return Marked(orc::LONG, "iceberg.long-type", id == TIME ? "TIME" : "LONG");
    case FLOAT:
      return orc::createPrimitiveType(orc::FLOAT);
    case DOUBLE:
      return orc::createPrimitiveType(orc::DOUBLE);
    case DECIMAL:
      return orc::createDecimalType(duckdb::DecimalType::GetWidth(field.type),
                                    duckdb::DecimalType::GetScale(field.type));
    case DATE:
      return orc::createPrimitiveType(orc::DATE);
    case TIMESTAMP:
    case TIMESTAMP_NS:
      return Marked(orc::TIMESTAMP, kUnitAttribute, id == TIMESTAMP ? "MICROS" : "NANOS");
    case TIMESTAMP_TZ:
    case TIMESTAMP_TZ_NS:
      return Marked(orc::TIMESTAMP_INSTANT, kUnitAttribute, id == TIMESTAMP_TZ ? "MICROS" : "NANOS");
    case VARCHAR:
      return orc::createPrimitiveType(orc::STRING);
    case UUID:
    case BLOB: {
      auto type = Marked(orc::BINARY, "iceberg.binary-type",
                         id == UUID           ? "UUID"
                         : field.fixed_length ? "FIXED"
                                              : "BINARY");
      if (field.fixed_length) type->setAttribute("iceberg.length", std::to_string(*field.fixed_length));
      return type;
    }
    case STRUCT:
      return OrcStructOf(field.children);
    case LIST:
      return orc::createListType(OrcTypeOfField(field.children.at(0)));
    case MAP:
      return orc::createMapType(OrcTypeOfField(field.children.at(0)), OrcTypeOfField(field.children.at(1)));
    default:
      throw Error(ErrorKind::kUnsupported, "Lakebed cannot write \"", field.name, "\" of type ", field.type.ToString(),
                  " to an ORC file. Set the property 'write.format.default' to 'parquet'.");
  }
}

std::unique_ptr<orc::Type> OrcTypeOfField(const Field& field) {
  std::unique_ptr<orc::Type> type = BareOrcType(field);
  type->setAttribute(kIdAttribute, std::to_string(field.id));
  type->setAttribute("iceberg.required", field.required ? "true" : "false");
  return type;
}

}  // namespace

StoredColumn StoredColumnOf(const std::string& name, const orc::Type& type) { return DescribeColumn(name, type, 0); }

std::unique_ptr<orc::Type> OrcTypeOf(const Schema& schema) { return OrcStructOf(schema.fields); }

int64_t TicksPerSecond(const LogicalType& type) {
  const bool has_nanos = type.id() == LogicalTypeId::TIMESTAMP_NS || type.id() == LogicalTypeId::TIMESTAMP_TZ_NS;
  return has_nanos ? kNanosPerSecond : 1'000'000;
}

}  // namespace lakebed
