#include "lakebed/sql/ddl/metadata_editor.hpp"

#include <algorithm>
#include <utility>

#include "duckdb/common/sql_identifier.hpp"
#include "duckdb/common/string_util.hpp"
#include "duckdb/planner/binder.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/sql/spark/spark_sql.hpp"

namespace lakebed::sql {
namespace {

using duckdb::StringUtil;

ColumnPath ParentPath(const ColumnPath& path) { return {path.begin(), path.end() - 1}; }

bool Holds(const Field& field, FieldId id) {
  return field.id == id || std::ranges::any_of(field.children, [&](const Field& child) { return Holds(child, id); });
}

// Changes the primitive parts, which keep their ids.
void Retype(Field& field, const Field& target, const std::string& name) {
  const auto same_name = [](const Field& left, const Field& right) {
    return StringUtil::CIEquals(left.name, right.name);
  };
  if (!std::ranges::equal(field.children, target.children, same_name) ||
      (!field.children.empty() && field.type.id() != target.type.id())) {
    throw Error(ErrorKind::kSchema, "Cannot change column ", name, " from ", field.type.ToString(), " to ",
                target.type.ToString(), ". Add, drop or rename a struct's members one by one, as in ADD COLUMN s.x");
  }
  for (size_t i = 0; i < field.children.size(); ++i)
    Retype(field.children[i], target.children[i], name + "." + field.children[i].name);
  if (!field.children.empty() || field.type == target.type) return;
  field.type = target.type;
  for (Value* constant : {&field.initial_default, &field.write_default}) {
    // If it does not fit, the type is no wider and the format refuses it.
    if (!constant->IsNull()) *constant = constant->DefaultTryCastAs(field.type).value_or(*constant);
  }
}

std::string JsonOfProperties(const Properties& properties, bool keys_only) {
  std::string text;
  for (const auto& [key, value] : properties) {
    text += Concat(text.empty() ? "" : ",", JsonQuote(key), keys_only ? "" : ":" + JsonQuote(value));
  }
  return keys_only ? "[" + text + "]" : "{" + text + "}";
}

}  // namespace

std::optional<std::string> UserOfColumn(const TableMetadata& metadata, const ColumnPath& path) {
  for (const auto& [name, condition] : metadata.checks) {
    if (SparkSqlMentions(condition, path)) return "the constraint " + name;
  }
  std::optional<std::string> user;
  metadata.schema.Visit([&](const Field& field) {
    if (SparkSqlMentions(field.generation_expression, path)) user = "the generated column " + field.name;
    if (SparkSqlMentions(field.invariant, path)) user = "the invariant of column " + field.name;
  });
  return user;
}

void MetadataEditor::Apply(const Alteration& step) {
  using Kind = Alteration::Kind;
  switch (step.kind) {
    case Kind::kAddColumn:
      AddColumn(step);
      break;
    case Kind::kDropColumn:
      DropColumn(step);
      break;
    case Kind::kRenameColumn:
      RenameColumn(step);
      break;
    case Kind::kChangeType:
      ChangeType(step);
      break;
    case Kind::kSetNullability:
      SetNullability(step);
      break;
    case Kind::kSetDefault:
      if (step.path.size() > 1)
        throw Error(ErrorKind::kUnsupported, "Only a whole column has a default, not ", Dotted(step.path));
      SetDefault(context_, RequireField(metadata_.schema, step.path), step.expression.get());
      break;
    case Kind::kCommentColumn:
      RequireField(metadata_.schema, step.path);
      FindField(Siblings(step.path), step.path.back())->comment = step.text;
      break;
    case Kind::kMoveColumn:
      MoveColumn(step.path, *step.after);
      break;
    case Kind::kAddCheck:
      AddConstraint(step);
      break;
    case Kind::kDropCheck:
      DropConstraint(step);
      break;
    case Kind::kSetProperties:
      for (const auto& [key, value] : step.properties) SetProperty(metadata_, key, value);
      Note("SET TBLPROPERTIES", "properties", JsonOfProperties(step.properties, false));
      break;
    case Kind::kUnsetProperties:
      UnsetProperties(step);
      break;
    case Kind::kCommentTable:
      metadata_.comment = step.text;
      Note("SET TBLPROPERTIES", "properties", JsonOfProperties({{"comment", step.text}}, false));
      break;
    case Kind::kAddPartitionField:
      AddPartitionField(step);
      break;
    case Kind::kDropPartitionField:
      DropPartitionField(step);
      break;
    case Kind::kClearPartitioning:
      metadata_.spec.fields.clear();
      Note("CHANGE PARTITIONING", "dropped", "all");
      break;
    case Kind::kAddIdentifierField:
    case Kind::kDropIdentifierField:
      SetIdentifier(step.path, step.kind == Kind::kAddIdentifierField);
      break;
  }
  // The steps that noted nothing each change one column.
  if (operation_.name.empty()) Note("CHANGE COLUMN", "column", Dotted(step.path));
  for (Field& field : metadata_.schema.fields) field.RefreshType();
}

void MetadataEditor::AddColumn(const Alteration& step) {
  const std::string name = Dotted(step.path);
  std::vector<Field>& siblings = Siblings(step.path);
  if (FindField(siblings, step.path.back())) {
    if (step.lenient) return;
    throw Error(ErrorKind::kSchema, "The table already has a column ", name);
  }
  Field field = Field::Of(step.path.back(), BoundType(step.type));
  RefuseCollation(field);
  field.required = step.required;
  field.comment = step.text;
  SetDefault(context_, field, step.expression.get());
  // The rows that are there get the default too.
  field.initial_default = field.write_default;
  if (!field.default_expression.empty() && (field.initial_default.IsNull() || step.path.size() > 1)) {
    throw Error(ErrorKind::kUnsupported, "Cannot add column ", name,
                " with this default. Add it without one, then use UPDATE and ALTER COLUMN ... SET DEFAULT");
  }
  if (field.required && field.initial_default.IsNull()) {
    const ColumnPath parent = ParentPath(step.path);
    new_rules_.push_back(
        {parent.empty() ? "true" : ColumnSql(parent) + " IS NOT NULL", "add column " + name + " as NOT NULL", {}});
  }
  siblings.push_back(std::move(field));
  if (step.after) MoveColumn(step.path, *step.after);
  Note("ADD COLUMNS", "columns", name);
}

void MetadataEditor::DropColumn(const Alteration& step) {
  if (step.lenient && !FindField(metadata_.schema, step.path)) return;
  const std::string name = Dotted(step.path);
  const Field& field = RequireField(metadata_.schema, step.path);
  std::vector<Field>& siblings = Siblings(step.path);
  if (siblings.size() == 1) {
    throw Error(ErrorKind::kSchema, "Cannot drop column ", name, ": it is the only one of its ",
                step.path.size() > 1 ? "struct" : "table");
  }
  if (std::ranges::any_of(metadata_.spec.fields, [&](const auto& each) {
        return Holds(field, each.source_id) && each.transform.kind != Transform::Kind::kVoid;
      })) {
    throw Error(ErrorKind::kSchema, "Cannot drop column ", name, ": the table is partitioned by it");
  }
  if (std::ranges::any_of(metadata_.schema.identifier_fields, [&](FieldId id) { return Holds(field, id); })) {
    throw Error(ErrorKind::kSchema, "Cannot drop column ", name,
                ": it identifies rows. Use DROP IDENTIFIER FIELDS first");
  }
  siblings.erase(siblings.begin() + (&field - siblings.data()));
  RequireUnused(step.path, "drop");
  Note("DROP COLUMNS", "columns", name);
}

void MetadataEditor::RenameColumn(const Alteration& step) {
  Field& field = RequireField(metadata_.schema, step.path);
  const Field* taken = FindField(Siblings(step.path), step.text);
  if (taken && taken != &field)
    throw Error(ErrorKind::kSchema, "Cannot rename ", Dotted(step.path), ": there already is a column ", taken->name);
  RequireUnused(step.path, "rename");
  field.name = step.text;
  ColumnPath renamed = step.path;
  renamed.back() = step.text;
  Note("RENAME COLUMN", "oldColumnPath", Dotted(step.path));
  Note("RENAME COLUMN", "newColumnPath", Dotted(renamed));
}

void MetadataEditor::ChangeType(const Alteration& step) {
  Field& field = RequireField(metadata_.schema, step.path);
  const Field target = Field::Of(field.name, BoundType(step.type));
  if (target.type == field.type) return;
  if (field.identity || !field.generation_expression.empty()) {
    throw Error(ErrorKind::kSchema, "Cannot change the type of column ", field.name, ": it is generated");
  }
  RequireUnused(step.path, "change the type of");
  Retype(field, target, Dotted(step.path));
}

void MetadataEditor::SetNullability(const Alteration& step) {
  Field& field = RequireField(metadata_.schema, step.path);
  const ColumnPath parent = ParentPath(step.path);
  if (field.required == step.required) return;
  if (step.required) {
    // A member has no value, not even NULL, where its struct has none.
    const std::string has_parent = parent.empty() ? "" : " AND " + ColumnSql(parent) + " IS NOT NULL";
    new_rules_.push_back({ColumnSql(step.path) + " IS NULL" + has_parent,
                          "make column " + Dotted(step.path) + " NOT NULL",
                          {step.path[0]}});
  } else if (std::ranges::any_of(metadata_.schema.identifier_fields, [&](FieldId id) { return Holds(field, id); })) {
    throw Error(ErrorKind::kSchema, "Column ", Dotted(step.path),
                " identifies rows, so it cannot be NULL. Use DROP IDENTIFIER FIELDS first");
  } else if (!parent.empty() && RequireField(metadata_.schema, parent).type.id() == LogicalTypeId::MAP &&
             field.name == "key") {
    throw Error(ErrorKind::kSchema, "A map's key cannot be NULL");
  }
  field.required = step.required;
}

void MetadataEditor::MoveColumn(const ColumnPath& path, const std::string& after) {
  const Field& field = RequireField(metadata_.schema, path);
  std::vector<Field>& siblings = Siblings(path);
  const Field* before = FindField(siblings, after);
  if (!after.empty() && (!before || before == &field)) {
    throw Error(ErrorKind::kSchema, "Cannot put ", Dotted(path), " after ", after,
                ", which is not another column beside it");
  }
  const auto from = siblings.begin() + (&field - siblings.data());
  const auto to = siblings.begin() + (before ? before + 1 - siblings.data() : 0);
  if (to <= from) {
    std::rotate(to, from, from + 1);
  } else {
    std::rotate(from, from + 1, to);
  }
}

void MetadataEditor::AddConstraint(const Alteration& step) {
  const std::string name = AddCheck(metadata_, step.text, *step.expression);
  const std::string& condition = metadata_.checks.at(name);
  // Unlike in standard SQL, a condition that is NULL breaks a Delta constraint.
  RowRule rule = {"(" + FromSparkSql(condition, metadata_.schema)->ToString() + ") IS NOT TRUE",
                  Concat("add constraint ", name, " CHECK (", condition, ")"),
                  {}};
  for (const Field& field : metadata_.schema.fields) {
    if (SparkSqlMentions(condition, {field.name})) rule.columns.push_back(field.name);
  }
  new_rules_.push_back(std::move(rule));
  Note("ADD CONSTRAINT", "name", name);
  Note("ADD CONSTRAINT", "expr", condition);
}

void MetadataEditor::DropConstraint(const Alteration& step) {
  const auto is_named = [&](const auto& check) { return StringUtil::CIEquals(check.first, step.text); };
  if (std::erase_if(metadata_.checks, is_named) == 0 && !step.lenient) {
    throw Error(ErrorKind::kNotFound, "The table has no constraint ", step.text,
                ". SHOW TBLPROPERTIES lists those it has");
  }
  Note("DROP CONSTRAINT", "name", step.text);
}

void MetadataEditor::UnsetProperties(const Alteration& step) {
  for (const auto& [key, unused] : step.properties) {
    if (StringUtil::CIStartsWith(key, "delta.constraints.")) {
      throw Error(ErrorKind::kInvalidInput, "Property ", key, " is a constraint: use ALTER TABLE ... DROP CONSTRAINT");
    }
    if (key == "comment") metadata_.comment.clear();
    // As in Spark, a property that is not set is no error.
    metadata_.properties.erase(key);
  }
  Note("UNSET TBLPROPERTIES", "properties", JsonOfProperties(step.properties, true));
}

void MetadataEditor::AddPartitionField(const Alteration& step) {
  const PartitionKey key = PartitionKey::Of(*step.expression);
  const FieldId source = RequireField(metadata_.schema, key.source).id;
  if (std::ranges::any_of(metadata_.spec.fields, [&](const auto& each) {
        return each.source_id == source && each.transform == key.transform;
      })) {
    throw Error(ErrorKind::kAlreadyExists, "The table is already partitioned by ", step.expression->ToString());
  }
  metadata_.spec.fields.push_back({.source_id = source, .transform = key.transform, .name = step.text});
  Note("CHANGE PARTITIONING", "added", step.expression->ToString());
}

void MetadataEditor::DropPartitionField(const Alteration& step) {
  const PartitionKey key = PartitionKey::Of(*step.expression);
  const Field* source = FindField(metadata_.schema, key.source);
  const auto is_meant = [&](const PartitionField& field) {
    const bool is_named = key.transform == Transform() && StringUtil::CIEquals(field.name, Dotted(key.source));
    return is_named || (source && field.source_id == source->id && field.transform == key.transform);
  };
  if (std::erase_if(metadata_.spec.fields, is_meant) == 0) {
    throw Error(ErrorKind::kNotFound, "The table is not partitioned by ", step.expression->ToString(),
                ". DESCRIBE DETAIL shows its partitioning");
  }
  Note("CHANGE PARTITIONING", "dropped", step.expression->ToString());
}

void MetadataEditor::SetIdentifier(const ColumnPath& path, bool is_identifier) {
  std::vector<FieldId>& identifiers = metadata_.schema.identifier_fields;
  operation_.name = "CHANGE IDENTIFIER FIELDS";
  if (path.empty()) return identifiers.clear();
  const Field& field = RequireField(metadata_.schema, path);
  if (std::erase(identifiers, field.id) == 0 && !is_identifier) {
    throw Error(ErrorKind::kNotFound, "Column ", Dotted(path), " is not an identifier field");
  }
  Note("CHANGE IDENTIFIER FIELDS", is_identifier ? "added" : "dropped", Dotted(path));
  if (!is_identifier) return;
  const auto is_fit = [&](const Field* each) {
    return each->required && (each == &field || each->type.id() == LogicalTypeId::STRUCT);
  };
  if (!std::ranges::all_of(metadata_.schema.PathTo(field.id), is_fit) || field.type.IsNested() ||
      field.type.IsFloating()) {
    throw Error(ErrorKind::kSchema, "Column ", Dotted(path),
                " cannot identify rows: it must be NOT NULL, and neither nested nor floating-point");
  }
  identifiers.push_back(field.id);
}

std::vector<Field>& MetadataEditor::Siblings(const ColumnPath& path) {
  if (path.size() == 1) return metadata_.schema.fields;
  Field& parent = RequireField(metadata_.schema, ParentPath(path));
  if (parent.type.id() != LogicalTypeId::STRUCT) {
    throw Error(ErrorKind::kSchema, "Column ", Dotted(ParentPath(path)), " is a ", parent.type.ToString(),
                ", not a struct. A struct within a list or map is named as in items.element or tags.value");
  }
  return parent.children;
}

std::string MetadataEditor::ColumnSql(const ColumnPath& path) {
  if (path.size() == 1) return duckdb::SQLQuotedIdentifier::ToString(path[0]);
  if (RequireField(metadata_.schema, ParentPath(path)).type.id() != LogicalTypeId::STRUCT) {
    throw Error(ErrorKind::kUnsupported, "NOT NULL cannot be added within the list or map ", Dotted(ParentPath(path)));
  }
  return Concat("struct_extract(", ColumnSql(ParentPath(path)), ", ", Value(path.back()).ToSQLString(), ")");
}

void MetadataEditor::RequireUnused(const ColumnPath& path, const char* verb) {
  if (const auto user = UserOfColumn(metadata_, path)) {
    throw Error(ErrorKind::kSchema, "Cannot ", verb, " column ", Dotted(path), ": ", *user,
                " uses it. Drop that first");
  }
}

LogicalType MetadataEditor::BoundType(LogicalType type) {
  duckdb::Binder::CreateBinder(context_)->BindLogicalType(type);
  return type;
}

void MetadataEditor::Note(const char* operation, const std::string& parameter, const std::string& value) {
  operation_.name = operation;
  std::string& values = operation_.parameters[parameter];
  values += (values.empty() ? "" : ", ") + value;
}

}  // namespace lakebed::sql
