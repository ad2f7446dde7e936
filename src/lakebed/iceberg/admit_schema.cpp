#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/iceberg/admit.hpp"
#include "lakebed/iceberg/schema_json.hpp"
#include "lakebed/iceberg/values.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/type_fit.hpp"

namespace lakebed::iceberg {
namespace {

constexpr FieldId kHighestUserFieldId = 2147483447;

bool NeedsVersionThree(LogicalTypeId type) {
  using enum LogicalTypeId;
  return type == TIMESTAMP_NS || type == TIMESTAMP_TZ_NS || type == VARIANT;
}

std::optional<LogicalType> StoredTypeOf(const LogicalType& type) {
  using enum LogicalTypeId;
  const LogicalTypeId id = type.id();
  if (id == TINYINT || id == SMALLINT) return LogicalType::INTEGER;
  for (const LogicalTypeId stored :
       {BOOLEAN, INTEGER, BIGINT, FLOAT, DOUBLE, DECIMAL, DATE, TIME, TIMESTAMP, TIMESTAMP_TZ, VARCHAR, BLOB, UUID}) {
    if (id == stored) return type;
  }
  return NeedsVersionThree(id) ? std::optional(type) : std::nullopt;
}

// Version 3 also lets a date become a timestamp, but Spark cannot read the files from before such a change.
bool IsPromotion(const LogicalType& from, const LogicalType& to) {
  using enum LogicalTypeId;
  if (from.id() == DECIMAL && to.id() == DECIMAL) {
    return duckdb::DecimalType::GetScale(from) == duckdb::DecimalType::GetScale(to) &&
           duckdb::DecimalType::GetWidth(from) < duckdb::DecimalType::GetWidth(to);
  }
  return (from.id() == INTEGER && to.id() == BIGINT) || (from.id() == FLOAT && to.id() == DOUBLE);
}

class SchemaAdmitter {
 public:
  SchemaAdmitter(const Succession& succession, FieldId last_id) : succession_(succession), last_id_(last_id) {}

  FieldId last_id() const { return last_id_; }
  FieldId NewIdOf(FieldId proposed) const {
    return renumbered_.contains(proposed) ? renumbered_.at(proposed) : kNewField;
  }

  // Numbers siblings before their children, as Java does. `before` is null where the parent is new.
  void AdmitFields(std::vector<Field>& fields, const std::vector<Field>* before, const std::string& parent,
                   bool by_position) {
    std::vector<const Field*> predecessors;
    for (size_t position = 0; position < fields.size(); ++position) {
      Field& field = fields[position];
      const Field* old =
          before ? Predecessor(field, *before, by_position ? std::optional(position) : std::nullopt) : nullptr;
      if (old == nullptr && last_id_ >= kHighestUserFieldId) {
        throw Error(ErrorKind::kSchema, "The table has no field ids left for column \"", parent + field.name, "\".");
      }
      const FieldId id = old ? old->id : ++last_id_;
      if (field.id != kNewField) renumbered_[field.id] = id;
      field.id = id;
      predecessors.push_back(old);
    }
    for (size_t position = 0; position < fields.size(); ++position) {
      Field& field = fields[position];
      const Field* old = predecessors[position];
      const std::string path = parent + field.name;
      CheckStorable(field, path);
      if (old != nullptr && !succession_.starts_over) {
        Evolve(field, *old, path);
      } else {
        Introduce(field, path, before != nullptr && succession_.has_files);
      }
      AdmitFields(field.children, old ? &old->children : nullptr, path + ".", field.type.id() != LogicalTypeId::STRUCT);
      field.write_default = FitDefault(field.write_default, field, path);
      field.initial_default = FitDefault(field.initial_default, field, path);
    }
  }

 private:
  // A replaced table keeps the ids of columns with the same name and type, so that its versions can be compared.
  const Field* Predecessor(const Field& field, const std::vector<Field>& before, std::optional<size_t> position) const {
    const auto follows = [&](const Field& old) {
      return succession_.starts_over ? duckdb::StringUtil::CIEquals(old.name, field.name) : old.id == field.id;
    };
    const auto old =
        position ? before.begin() + static_cast<ptrdiff_t>(*position) : std::ranges::find_if(before, follows);
    if (old == before.end()) return nullptr;
    return !succession_.starts_over || CanFollow(field, *old) ? &*old : nullptr;
  }

  static bool CanFollow(const Field& field, const Field& old) {
    if (!field.children.empty()) return field.type.id() == old.type.id();
    const bool keeps_length = field.fixed_length == old.fixed_length;
    return keeps_length && (field.type == old.type || IsPromotion(old.type, field.type));
  }

  void CheckStorable(Field& field, const std::string& path) const {
    const auto refuse = [&](const char* what) {
      throw Error(ErrorKind::kUnsupported, "Iceberg has no ", what, ", so column \"", path,
                  "\" cannot be stored as written. Use a Delta table.");
    };
    if (!field.generation_expression.empty()) refuse("generated columns");
    if (field.identity) refuse("identity columns");
    if (!field.invariant.empty()) refuse("CHECK constraints");
    const bool is_null =
        field.default_expression.empty() || duckdb::StringUtil::CIEquals(field.default_expression, "NULL");
    if (!is_null && field.write_default.IsNull()) refuse("defaults other than constants");
    if (NeedsVersionThree(field.type.id()) && succession_.format_version < 3) {
      throw Error(ErrorKind::kSchema, "Column \"", path, "\" has type ", field.type.ToString(),
                  ", which needs Iceberg ",
                  "format version 3. Set the property 'format-version' to 3, or cast the column.");
    }
    field.default_expression.clear();
    field.physical_name.clear();
    field.max_length.reset();
  }

  void Evolve(Field& field, const Field& old, const std::string& path) const {
    if (!CanFollow(field, old)) {
      throw Error(ErrorKind::kSchema, "Column \"", path, "\" cannot change from ", old.type.ToString(), " to ",
                  field.type.ToString(), ". Iceberg widens INTEGER to BIGINT, FLOAT to DOUBLE and a DECIMAL's ",
                  "precision. For any other change, add a new column.");
    }
    field.initial_default = old.initial_default;
  }

  void Introduce(Field& field, const std::string& path, bool old_files_lack_it) const {
    field.format_data.clear();
    field.mapped_names.clear();
    if (!old_files_lack_it) {
      field.initial_default = Value();
    } else if (!field.initial_default.IsNull() && succession_.format_version < 3) {
      throw Error(ErrorKind::kUnsupported, "Column \"", path,
                  "\" cannot be added with a default for the existing rows ",
                  "below Iceberg format version 3. Set the property 'format-version' to 3, or add the column without.");
    } else if (field.required && field.initial_default.IsNull()) {
      throw Error(ErrorKind::kSchema, "Column \"", path, "\" cannot be added as NOT NULL, because the existing rows ",
                  "have no value for it. Add it, fill it, and then SET NOT NULL.");
    }
  }

  // Takes only what reads back as the same value. Other engines cannot open a table with anything else.
  static Value FitDefault(const Value& value, const Field& field, const std::string& path) {
    if (value.IsNull()) return Value();
    const std::optional<Value> cast = value.DefaultTryCastAs(field.type);
    if (cast && field.type.id() != LogicalTypeId::VARIANT) {
      try {
        JsonWriter json;
        WriteDefault(json, *cast, field);
        JsonParser parser;
        if (Value::NotDistinctFrom(ParseDefault(parser.Parse(json.text(), path), field), *cast)) return *cast;
      } catch (const Error&) {
        // Refused below.
      }
    }
    throw Error(ErrorKind::kUnsupported, "Iceberg cannot store ", value.ToSQLString(), " as the default of column \"",
                path, "\".");
  }

  const Succession& succession_;
  FieldId last_id_;
  std::map<FieldId, FieldId> renumbered_;
};

void CheckIdentifierFields(const Succession& succession, Schema& schema, const SchemaAdmitter& admitter) {
  for (FieldId& id : schema.identifier_fields) {
    const FieldId proposed_id = std::exchange(id, admitter.NewIdOf(id));
    const std::vector<const Field*> path = schema.PathTo(id);
    if (!path.empty() && std::ranges::all_of(path, &Field::required)) continue;
    const std::string name = path.empty() && succession.current ? DottedName(succession.current->schema, proposed_id)
                                                                : DottedName(schema, id);
    throw Error(ErrorKind::kSchema, "Column \"", name,
                "\" identifies the table's rows, so it must stay, and be NOT NULL.");
  }
}

// Other engines index the columns by their dotted names, and cannot open a table in which two share one.
void CheckDottedNames(const std::vector<Field>& fields, const std::string& prefix, std::set<std::string>& names) {
  for (const Field& field : fields) {
    const std::string name = prefix + field.name;
    if (!names.insert(name).second) {
      throw Error(ErrorKind::kSchema, "\"", name, "\" would name two columns of an Iceberg table. Rename one of them.");
    }
    CheckDottedNames(field.children, name + ".", names);
  }
}

}  // namespace

void AdmitSchema(const Succession& succession, TableMetadata& proposed) {
  Schema& schema = proposed.schema;
  FitTypes(schema, "Iceberg", StoredTypeOf);
  std::set<std::string> names;
  CheckDottedNames(schema.fields, "", names);
  const TableMetadata* current = succession.current;
  FieldId last_id = current ? current->last_field_id : 0;
  if (current) current->schema.Visit([&](const Field& field) { last_id = std::max(last_id, field.id); });
  SchemaAdmitter admitter(succession, last_id);
  admitter.AdmitFields(schema.fields, current ? &current->schema.fields : nullptr, "", false);
  CheckIdentifierFields(succession, schema, admitter);
  schema.matching = Matching::kById;
  proposed.last_field_id = admitter.last_id();
  if (!succession.starts_over) return;
  for (PartitionField& field : proposed.spec.fields) {
    if (field.source_id != kNewField) field.source_id = admitter.NewIdOf(field.source_id);
    field.id = kNewField;
  }
}

}  // namespace lakebed::iceberg
