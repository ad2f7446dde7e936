#include "lakebed/delta/schema_change.hpp"

#include <algorithm>

#include "duckdb/common/string_util.hpp"
#include "lakebed/delta/schema_json.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/type_fit.hpp"

namespace lakebed::delta {
namespace {

using duckdb::StringUtil;

std::optional<LogicalType> DeltaType(const LogicalType& type) {
  if (type.id() == LogicalTypeId::UUID) return LogicalType::VARCHAR;
  return TypeName(type) ? std::optional(type) : std::nullopt;
}

void FitField(Field& field, const Schema* current, const std::string& parent = "") {
  const Field* before = current != nullptr && field.id != kNewField ? current->Find(field.id) : nullptr;
  const auto refuse = [&](std::string_view problem) {
    throw Error(ErrorKind::kSchema, "Column \"", parent, field.name, "\" ", problem);
  };
  if (field.type.id() == LogicalTypeId::SQLNULL && before == nullptr) {
    refuse("has no type, because it is always NULL. Cast it to one.");
  }
  if (!field.initial_default.IsNull()) {
    refuse(
        "cannot be added with a default, because Delta reads it as NULL in the rows that are there. "
        "Add the column, then set its default.");
  }
  if (field.identity && (field.type.id() != LogicalTypeId::BIGINT || field.identity->step == 0)) {
    refuse("is an identity column, so it must be a BIGINT with a step other than 0.");
  }
  if (!field.default_expression.empty() && (field.identity || !field.generation_expression.empty())) {
    refuse("is generated, so it cannot have a default.");
  }
  field.write_default = Value();
  field.fixed_length.reset();
  for (Field& child : field.children) FitField(child, current, parent + field.name + ".");
}

// Whether a stored Spark SQL expression has the name outside its strings. It may be another column's, or a keyword.
bool Mentions(std::string_view sql, const std::string& name) {
  const auto is_word = [](char c) { return StringUtil::CharacterIsAlphaNumeric(c) || c == '_' || (c & 0x80) != 0; };
  for (size_t i = 0; i < sql.size();) {
    const char first = sql[i];
    std::string word;
    if (first == '\'' || first == '"') {
      for (++i; i < sql.size() && sql[i] != first; ++i) i += sql[i] == '\\' ? 1 : 0;
      ++i;
    } else if (first == '`') {
      for (++i; i < sql.size() && (sql[i] != '`' || sql.substr(i, 2) == "``"); ++i)
        word += sql[i] == '`' ? sql[i++] : sql[i];
      ++i;
    } else if (is_word(first)) {
      for (; i < sql.size() && is_word(sql[i]); ++i) word += sql[i];
      if (sql.substr(i).starts_with('(')) word.clear();
    } else {
      ++i;
    }
    if (StringUtil::CIEquals(word, name)) return true;
  }
  return false;
}

class SchemaEvolver {
 public:
  SchemaEvolver(const TableMetadata& current, const std::vector<FieldId>& fixed, const TableMetadata& proposed)
      : current_(current), fixed_(fixed), proposed_(proposed) {}

  void EvolveMembers(const std::vector<Field>& before, std::vector<Field>& after, const std::string& parent) {
    const auto has_id = [](const std::vector<Field>& fields, FieldId id) {
      return std::ranges::count(fields, id, &Field::id) > 0;
    };
    for (Field& field : after) {
      auto old = std::ranges::find(before, field.id, &Field::id);
      // A struct's new type may come with members that have only their names.
      if (old == before.end()) {
        old = std::ranges::find_if(before, [&](const Field& candidate) {
          return StringUtil::CIEquals(candidate.name, field.name) && !has_id(after, candidate.id);
        });
      }
      if (old == before.end()) {
        CheckAdded(field, parent + field.name);
      } else {
        EvolveMember(*old, field, parent + old->name);
      }
    }
    for (const Field& old : before) {
      if (!has_id(after, old.id)) CheckDropped(old, parent + old.name);
    }
  }

  const SchemaNeeds& needs() const { return needs_; }

 private:
  [[noreturn]] static void Refuse(const std::string& path, const std::string& problem) {
    throw Error(ErrorKind::kSchema, "Column \"", path, "\" ", problem);
  }

  static void CheckAdded(Field& field, const std::string& path) {
    if (field.required) Refuse(path, "cannot be added as NOT NULL. Add it, fill it, then set NOT NULL.");
    if (field.identity || !field.generation_expression.empty()) {
      Refuse(path, "cannot be added as a generated or identity column: Delta has those only from a table's start.");
    }
    std::vector<Field> alone{std::move(field)};
    ForgetPast(alone);
    field = std::move(alone.front());
  }

  void CheckDropped(const Field& field, const std::string& path) {
    const auto holds_fixed = [&](FieldId id) { return std::ranges::count(current_.schema.PathTo(id), &field) > 0; };
    if (std::ranges::any_of(fixed_, holds_fixed)) {
      Refuse(path, "cannot be dropped, because the table is partitioned or clustered by it.");
    }
    CheckUnused(field, path, "dropped");
    if (needs_.mapping_for_drop.empty()) needs_.mapping_for_drop = path;
  }

  // Stored expressions name columns, and would not follow.
  void CheckUnused(const Field& field, const std::string& path, const char* verb) const {
    const std::vector<const Field*> names = current_.schema.PathTo(field.id);
    const auto uses = [&](const std::string& sql) {
      return std::ranges::all_of(
          names, [&](const Field* part) { return part->physical_name.empty() || Mentions(sql, part->name); });
    };
    for (const auto& [name, sql] : proposed_.checks) {
      if (uses(sql))
        Refuse(path, Concat("cannot be ", verb, " while the constraint ", name, " uses it. Drop that first."));
    }
    proposed_.schema.Visit([&](const Field& other) {
      if (uses(other.generation_expression) || uses(other.invariant)) {
        Refuse(path, Concat("cannot be ", verb, " while the expression of column \"", other.name, "\" uses it."));
      }
    });
  }

  void EvolveMember(const Field& before, Field& after, const std::string& path) {
    after.id = before.id;
    after.physical_name = before.physical_name;
    after.format_data = before.format_data;
    if (after.name != before.name) {
      CheckUnused(before, path, "renamed");
      if (needs_.mapping_for_rename.empty()) needs_.mapping_for_rename = path;
    }
    if (after.identity.has_value() != before.identity.has_value() ||
        (!after.generation_expression.empty() && after.generation_expression != before.generation_expression)) {
      Refuse(path, "cannot change how it is generated: Delta fixes that at a table's start.");
    }
    if (after.max_length != before.max_length) {
      if (after.max_length && (!before.max_length || after.max_length < before.max_length)) {
        Refuse(path, "cannot be given a shorter length.");
      }
      ForgetLength(after);
    }
    EvolveType(before, after, {before, after, path}, "");
  }

  // The closest struct member, in which Delta records a change of type.
  struct Member {
    const Field& before;
    Field& after;
    const std::string& path;
  };

  void EvolveType(const Field& before, Field& after, const Member& member, const std::string& within) {
    const LogicalTypeId id = before.type.id();
    if (id == LogicalTypeId::SQLNULL) return ForgetPast(after.children);
    if (id == after.type.id() && id == LogicalTypeId::STRUCT) {
      return EvolveMembers(before.children, after.children, member.path + "." + (within.empty() ? "" : within + "."));
    }
    if (id == after.type.id() && !before.children.empty()) {
      for (size_t i = 0; i < before.children.size(); ++i) {
        after.children[i].id = before.children[i].id;
        EvolveType(before.children[i], after.children[i], member,
                   (within.empty() ? "" : within + ".") + before.children[i].name);
      }
      return;
    }
    if (before.type == after.type) return;
    // The digits of a FLOAT partition value would be read as another DOUBLE.
    const bool partitions = std::ranges::count(current_.spec.fields, before.id, &PartitionField::source_id) > 0;
    if (!IsWidening(before.type, after.type) || (partitions && id == LogicalTypeId::FLOAT)) {
      Refuse(member.path, Concat("cannot change from ", before.type.ToString(), " to ", after.type.ToString(),
                                 ": Delta only widens types. Rewrite the table with CREATE OR REPLACE TABLE."));
    }
    if (!member.before.generation_expression.empty()) Refuse(member.path, "is generated, so its type cannot change.");
    CheckUnused(member.before, member.path, "widened");
    RecordWidening(member.after, within, before.type, after.type);
    if (needs_.widening.empty()) needs_.widening = member.path;
  }

  const TableMetadata& current_;
  const std::vector<FieldId>& fixed_;
  const TableMetadata& proposed_;
  SchemaNeeds needs_;
};

}  // namespace

void FitSchema(Schema& schema, const Schema* current) {
  FitTypes(schema, "Delta", DeltaType);
  for (Field& field : schema.fields) FitField(field, current);
}

SchemaNeeds EvolveSchema(const TableMetadata& current, const std::vector<FieldId>& fixed, TableMetadata& proposed) {
  SchemaEvolver evolver(current, fixed, proposed);
  evolver.EvolveMembers(current.schema.fields, proposed.schema.fields, "");
  return evolver.needs();
}

void ForgetPast(std::vector<Field>& fields) {
  for (Field& field : fields) {
    field.id = kNewField;
    field.physical_name.clear();
    field.format_data.clear();
    ForgetPast(field.children);
  }
}

}  // namespace lakebed::delta
