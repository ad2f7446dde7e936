#include "lakebed/table/metadata_changes.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "lakebed/model/error.hpp"

namespace lakebed {
namespace {

bool SameConstant(const Value& left, const Value& right) {
  return left.IsNull() || right.IsNull() ? left.IsNull() == right.IsNull()
                                         : left.type() == right.type() && Value::NotDistinctFrom(left, right);
}

// What a writer must compute or check for the field, beside NOT NULL.
bool SameWriterRules(const Field& left, const Field& right) {
  const auto rules = [](const Field& field) {
    std::optional<Identity> identity = field.identity;
    if (identity) identity->high_water_mark.reset();
    return std::tuple(field.default_expression, field.generation_expression, field.invariant, identity,
                      field.max_length, field.fixed_length);
  };
  return rules(left) == rules(right) && SameConstant(left.write_default, right.write_default);
}

bool SameField(const Field& left, const Field& right) {
  const auto facts = [](const Field& field) {
    return std::tie(field.id, field.name, field.type, field.required, field.comment, field.physical_name,
                    field.mapped_names, field.format_data);
  };
  return facts(left) == facts(right) && SameWriterRules(left, right) &&
         SameConstant(left.initial_default, right.initial_default) &&
         std::ranges::equal(left.children, right.children, SameField);
}

// Follows each field of one schema to its place in a later one, in which it may have another name or id.
class Successors {
 public:
  Successors(const Schema& before, const Schema& after) { Pair(before.fields, after.fields, /*by_position=*/false); }

  // Null for a field that was dropped.
  const Field* Of(FieldId id) const {
    const auto found = successors_.find(id);
    return found == successors_.end() ? nullptr : found->second;
  }
  // The fields that follow none, without their children.
  const std::vector<const Field*>& added() const { return added_; }

 private:
  void Pair(const std::vector<Field>& before, const std::vector<Field>& after, bool by_position) {
    for (size_t position = 0; position < after.size(); ++position) {
      const Field& field = after[position];
      const auto same = [&](const Field& old) { return SameColumn(old, field); };
      const bool in_place = position < before.size() && (by_position || same(before[position]));
      const auto old = in_place ? before.begin() + position : std::ranges::find_if(before, same);
      if (old == before.end()) {
        added_.push_back(&field);
        continue;
      }
      successors_.emplace(old->id, &field);
      Pair(old->children, field.children, field.type.id() != LogicalTypeId::STRUCT);
    }
  }

  std::map<FieldId, const Field*> successors_;
  std::vector<const Field*> added_;
};

bool KeepsType(const Field& before, const Field& after) {
  return before.children.empty() ? before.type == after.type : before.type.id() == after.type.id();
}

Value CastIfKnown(const Value& value, const LogicalType& type) {
  return value.IsNull() ? Value(type) : value.DefaultCastAs(type);
}

}  // namespace

bool SameDefinition(const TableMetadata& left, const TableMetadata& right) {
  const auto facts = [](const TableMetadata& metadata) {
    return std::tie(metadata.id, metadata.specs, metadata.spec, metadata.properties, metadata.comment, metadata.checks,
                    metadata.schema.matching, metadata.schema.identifier_fields);
  };
  return &left == &right ||
         (facts(left) == facts(right) && std::ranges::equal(left.schema.fields, right.schema.fields, SameField));
}

IdentityMarks MovedMarks(const Schema& before, const Schema& after) {
  IdentityMarks marks;
  for (const Field& field : after.fields) {
    if (!field.identity || !field.identity->high_water_mark) continue;
    const Field* old = before.Find(field.id);
    if (old == nullptr || old->identity != field.identity) marks.emplace(field.id, *field.identity->high_water_mark);
  }
  return marks;
}

void ApplyMarks(const IdentityMarks& marks, Schema& schema) {
  for (Field& field : schema.fields) {
    const auto mark = marks.find(field.id);
    if (field.identity && mark != marks.end()) field.identity->high_water_mark = mark->second;
  }
}

bool KeepsFieldTypes(const Schema& before, const Schema& after) {
  const Successors successors(before, after);
  bool keeps = true;
  before.Visit([&](const Field& field) {
    const Field* successor = successors.Of(field.id);
    keeps &= successor != nullptr ? successor->id == field.id && KeepsType(field, *successor)
                                  : after.Find(field.id) == nullptr;
  });
  return keeps;
}

void AdaptFiles(FileSet& files, const TableMetadata& before, const TableMetadata& after) {
  const Successors successors(before.schema, after.schema);
  for (DataFile& file : files) {
    FileStats adapted;
    for (auto& [id, stats] : file.stats) {
      if (const Field* field = successors.Of(id)) {
        stats.lower = CastIfKnown(stats.lower, field->type);
        stats.upper = CastIfKnown(stats.upper, field->type);
        adapted.emplace(field->id, std::move(stats));
      }
    }
    file.stats = std::move(adapted);
    for (size_t position = 0; position < file.partition.size(); ++position) {
      const PartitionField& part = before.Spec(file.spec_id).fields.at(position);
      if (const Field* source = successors.Of(part.source_id)) {
        file.partition[position] = CastIfKnown(file.partition[position], part.transform.ResultType(source->type));
      }
    }
  }
}

std::optional<std::string> BrokenLayout(const TableMetadata& before, const TableMetadata& after) {
  const Successors successors(before.schema, after.schema);
  std::optional<std::string> reason;
  before.schema.Visit([&](const Field& field) {
    const Field* successor = successors.Of(field.id);
    if (!reason && (successor == nullptr || !KeepsType(field, *successor))) {
      reason = Concat(successor == nullptr ? "dropped" : "changed the type of", " the column ", field.name);
    }
  });
  if (reason) return reason;
  if (after.spec != before.spec && std::ranges::find(after.specs, before.spec) == after.specs.end()) {
    return "changed the table's partitioning";
  }
  const auto layout = [](const TableMetadata& metadata) {
    return std::tuple(metadata.schema.matching, metadata.rules.field_ids_in_files,
                      metadata.rules.partition_columns_in_files);
  };
  if (layout(before) != layout(after) || !KeepsFieldTypes(before.schema, after.schema)) {
    return "changed how columns are stored in data files";
  }
  return std::nullopt;
}

std::optional<std::string> NewRowRule(const TableMetadata& before, const TableMetadata& after) {
  for (const auto& [name, expression] : after.checks) {
    const auto old = before.checks.find(name);
    if (old == before.checks.end() || old->second != expression) return "added the constraint " + name;
  }
  const Successors successors(before.schema, after.schema);
  for (const Field* field : successors.added()) {
    // Old files read as the initial default, so rows without the column are right if new ones would get just that.
    const bool is_filled = !field->default_expression.empty() || !field->generation_expression.empty() ||
                           field->identity || !SameConstant(field->write_default, field->initial_default);
    if (is_filled || field->required || !field->invariant.empty()) {
      return Concat("added the column ", field->name, ", for which new rows need a value");
    }
  }
  std::optional<std::string> reason;
  before.schema.Visit([&](const Field& field) {
    const Field* successor = successors.Of(field.id);
    if (successor != nullptr && ((successor->required && !field.required) || !SameWriterRules(field, *successor))) {
      reason = "changed the rules of the column " + field.name;
    }
  });
  return reason;
}

std::optional<std::string> NewDeleteRule(const TableRules& before, const TableRules& after) {
  if (after.append_only && !before.append_only) return "made the table append-only";
  if (before.change_feed != after.change_feed) return "turned the change feed on or off";
  if (before.row_lineage.has_value() != after.row_lineage.has_value()) return "turned row tracking on or off";
  const auto modes = [](const TableRules& rules) {
    return std::tuple(rules.delete_mode, rules.update_mode, rules.merge_mode);
  };
  if (modes(before) != modes(after)) return "changed how deleted rows are recorded";
  return std::nullopt;
}

}  // namespace lakebed
