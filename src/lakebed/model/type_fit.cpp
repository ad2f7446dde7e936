#include "lakebed/model/type_fit.hpp"

#include <set>
#include <string>
#include <vector>

#include "duckdb/common/string_util.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed {
namespace {

LogicalType WidenedLeaf(const LogicalType& type) {
  switch (type.id()) {
    case LogicalTypeId::UTINYINT:
      return LogicalType::SMALLINT;
    case LogicalTypeId::USMALLINT:
      return LogicalType::INTEGER;
    case LogicalTypeId::UINTEGER:
      return LogicalType::BIGINT;
    case LogicalTypeId::UBIGINT:
      return LogicalType::DECIMAL(20, 0);
    case LogicalTypeId::HUGEINT:
    case LogicalTypeId::UHUGEINT:
      // The type of every integer sum. The cast refuses a value of 39 digits, so none is changed.
      return LogicalType::DECIMAL(38, 0);
    case LogicalTypeId::TIMESTAMP_SEC:
    case LogicalTypeId::TIMESTAMP_MS:
      return LogicalType::TIMESTAMP;
    case LogicalTypeId::ENUM:
    case LogicalTypeId::CHAR:
    case LogicalTypeId::VARCHAR:
      return LogicalType::VARCHAR;
    case LogicalTypeId::DECIMAL:
      return LogicalType::DECIMAL(duckdb::DecimalType::GetWidth(type), duckdb::DecimalType::GetScale(type));
    default:
      return type.HasAlias() && !type.IsNested() ? LogicalType(type.id()) : type;
  }
}

class TypeFitter {
 public:
  TypeFitter(std::string_view format_name, const StoredType& stored_type)
      : format_name_(format_name), stored_type_(stored_type) {}

  void FitAll(std::vector<Field>& fields, const std::string& parent, size_t depth) const {
    std::set<std::string> names;
    for (Field& field : fields) {
      const std::string path = parent.empty() ? field.name : parent + "." + field.name;
      if (field.name.empty()) throw Error(ErrorKind::kSchema, "A field of \"", parent, "\" has no name. Name it.");
      if (!names.insert(duckdb::StringUtil::Lower(field.name)).second) {
        throw Error(ErrorKind::kSchema, "Column \"", path, "\" is named twice, ignoring case. Rename one of them.");
      }
      Fit(field, path, depth);
    }
  }

 private:
  void Fit(Field& field, const std::string& path, size_t depth) const {
    if (depth > kMaxNesting) {
      throw Error(ErrorKind::kSchema, "Column \"", path.substr(0, path.find('.')), "\" nests deeper than ", kMaxNesting,
                  " levels. Flatten it.");
    }
    if (field.type.id() == LogicalTypeId::ARRAY) {
      field.type = LogicalType::LIST(duckdb::ArrayType::GetChildType(field.type));
      if (field.children.empty()) field.children = Field::Of(field.name, field.type).children;
    }
    const LogicalTypeId id = field.type.id();
    if (id != LogicalTypeId::STRUCT && id != LogicalTypeId::LIST && id != LogicalTypeId::MAP) {
      FitLeaf(field, path);
      return;
    }
    if (field.children.empty()) {
      throw Error(ErrorKind::kSchema, "Column \"", path, "\" is a struct with no fields. Give it one, or drop it.");
    }
    FitAll(field.children, path, depth + 1);
    field.RefreshType();
  }

  void FitLeaf(Field& field, const std::string& path) const {
    const std::optional<LogicalType> stored = stored_type_(WidenedLeaf(field.type));
    if (!stored && field.type.id() == LogicalTypeId::SQLNULL) {
      throw Error(ErrorKind::kSchema, "Column \"", path, "\" has no type, because it is always NULL. Cast it to one.");
    }
    if (!stored) {
      throw Error(ErrorKind::kSchema, "Column \"", path, "\" has type ", field.type.ToString(), ", which this ",
                  format_name_, " table cannot store without loss. Cast it to another type, such as VARCHAR.");
    }
    field.type = *stored;
    field.children.clear();
  }

  std::string_view format_name_;
  const StoredType& stored_type_;
};

}  // namespace

void FitTypes(Schema& schema, std::string_view format_name, const StoredType& stored_type) {
  if (schema.fields.empty()) throw Error(ErrorKind::kSchema, "A table needs at least one column.");
  TypeFitter(format_name, stored_type).FitAll(schema.fields, "", 1);
}

}  // namespace lakebed
