#include <algorithm>
#include <set>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/iceberg/admit.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::iceberg {
namespace {

using TransformKind = Transform::Kind;

bool SameMeaning(const PartitionField& left, const PartitionField& right) {
  return left.source_id == right.source_id && left.transform == right.transform;
}

const Field* FindByDottedName(const std::vector<Field>& fields, std::string_view name) {
  for (const Field& field : fields) {
    if (duckdb::StringUtil::CIEquals(field.name, std::string(name))) return &field;
  }
  for (const Field& field : fields) {
    if (!duckdb::StringUtil::CIStartsWith(std::string(name), field.name + ".")) continue;
    if (const Field* member = FindByDottedName(field.children, name.substr(field.name.size() + 1))) return member;
  }
  return nullptr;
}

class SpecAdmitter {
 public:
  SpecAdmitter(const Succession& succession, const Schema& schema)
      : succession_(succession), schema_(schema), last_id_(succession.last_partition_id) {
    if (succession.current) specs_ = succession.current->specs;
    for (const PartitionSpec& spec : specs_) {
      for (const PartitionField& field : spec.fields) last_id_ = std::max(last_id_, field.id);
    }
  }

  void Admit(TableMetadata& proposed) {
    std::vector<PartitionField> fields = std::move(proposed.spec.fields);
    for (PartitionField& field : fields) ResolveSource(field);
    if (succession_.format_version == 1 && succession_.current) fields = KeepingPositions(fields);
    std::erase_if(fields, [&](const PartitionField& field) { return LosesSource(field); });
    for (PartitionField& field : fields) {
      if (field.id == kNewField) Identify(field);
    }
    CheckDistinct(fields);

    auto same = std::ranges::find(specs_, fields, &PartitionSpec::fields);
    if (succession_.current && succession_.current->spec.fields == fields) {
      same = std::ranges::find(specs_, succession_.current->spec.id, &PartitionSpec::id);
    }
    if (same == specs_.end()) {
      const int32_t id = specs_.empty() ? 0 : std::ranges::max(specs_, {}, &PartitionSpec::id).id + 1;
      same = specs_.insert(specs_.end(), {id, std::move(fields)});
    }
    proposed.spec = *same;
    proposed.specs = std::move(specs_);
  }

 private:
  void ResolveSource(PartitionField& field) const {
    if (field.source_id == kNewField) {
      const Field* source = FindByDottedName(schema_.fields, field.name);
      if (source == nullptr)
        throw Error(ErrorKind::kSchema, "There is no column \"", field.name, "\" to partition by.");
      field.source_id = source->id;
      field.name.clear();
    }
    if (field.transform.kind == TransformKind::kVoid && field.id != kNewField) return;
    const std::vector<const Field*> path = schema_.PathTo(field.source_id);
    if (path.empty()) {
      throw Error(ErrorKind::kSchema, "Column \"", DottedName(succession_.current->schema, field.source_id),
                  "\" cannot be dropped while the table is partitioned by it. DROP PARTITION FIELD first.");
    }
    const auto is_repeated = [](const Field* step) { return step->type.InternalType() == duckdb::PhysicalType::LIST; };
    if (std::ranges::any_of(path, is_repeated) || path.back()->type.IsNested() ||
        !field.transform.Accepts(path.back()->type)) {
      throw Error(ErrorKind::kSchema, "The table cannot be partitioned by ", field.transform.ToString(),
                  " of column \"", DottedName(schema_, field.source_id), "\", which has type ",
                  path.back()->type.ToString(),
                  std::ranges::any_of(path, is_repeated) ? " and repeats within a row." : ".");
    }
  }

  // Readers of version 1 match partition values by position, so a dropped field stays, as one that is always NULL.
  std::vector<PartitionField> KeepingPositions(std::vector<PartitionField> wanted) const {
    std::vector<PartitionField> fields = succession_.current->spec.fields;
    for (PartitionField& field : fields) {
      const auto kept =
          std::ranges::find_if(wanted, [&](const PartitionField& other) { return SameMeaning(field, other); });
      if (kept != wanted.end()) {
        wanted.erase(kept);
      } else if (field.transform.kind != TransformKind::kVoid) {
        field.transform = {.kind = TransformKind::kVoid};
        field.name += "_" + std::to_string(field.id);
      }
    }
    fields.insert(fields.end(), wanted.begin(), wanted.end());
    return fields;
  }

  // Spark cannot write to a table whose spec names a column that is gone, even in a field that is always NULL.
  bool LosesSource(const PartitionField& field) const {
    if (!succession_.current || schema_.Find(field.source_id) || !succession_.current->schema.Find(field.source_id)) {
      return false;
    }
    if (succession_.format_version > 1) return true;
    throw Error(ErrorKind::kSchema, "Column \"", DottedName(succession_.current->schema, field.source_id),
                "\" must stay, because a table of Iceberg format version 1 keeps its former partition fields. Set the ",
                "property 'format-version' to 2 first.");
  }

  void Identify(PartitionField& field) {
    if (field.name.empty()) field.name = DefaultName(field);
    for (const PartitionSpec& spec : specs_) {
      for (const PartitionField& earlier : spec.fields) {
        if (succession_.format_version == 1 || !SameMeaning(field, earlier)) continue;
        field.id = earlier.id;
        return;
      }
    }
    field.id = ++last_id_;
  }

  // Spark's names. Those of a field that is added later also have its parameter.
  std::string DefaultName(const PartitionField& field) const {
    std::string name = DottedName(schema_, field.source_id);
    const std::string parameter = succession_.starts_over ? "" : "_" + std::to_string(field.transform.parameter);
    switch (field.transform.kind) {
      case TransformKind::kIdentity:
        return name;
      case TransformKind::kBucket:
        return name + "_bucket" + parameter;
      case TransformKind::kTruncate:
        return name + "_trunc" + parameter;
      case TransformKind::kVoid:
        return name + "_null";
      default:
        return name + "_" + field.transform.ToString();
    }
  }

  void CheckDistinct(const std::vector<PartitionField>& fields) const {
    for (auto field = fields.begin(); field != fields.end(); ++field) {
      const bool is_void = field->transform.kind == TransformKind::kVoid;
      const auto repeats = [&](const PartitionField& other) {
        return other.name == field->name || (!is_void && SameMeaning(other, *field));
      };
      if (std::any_of(fields.begin(), field, repeats)) {
        throw Error(ErrorKind::kAlreadyExists, "The table is already partitioned by \"", field->name, "\".");
      }
      const auto column = std::ranges::find(schema_.fields, field->name, &Field::name);
      if (column != schema_.fields.end() && column->id != field->source_id) {
        throw Error(ErrorKind::kSchema, "\"", field->name, "\" would name both a column and a partition field of ",
                    "another column, and other engines cannot open such a table. Choose another name.");
      }
    }
  }

  const Succession& succession_;
  const Schema& schema_;
  std::vector<PartitionSpec> specs_;
  FieldId last_id_;
};

}  // namespace

void AdmitSpec(const Succession& succession, TableMetadata& proposed) {
  SpecAdmitter(succession, proposed.schema).Admit(proposed);
}

}  // namespace lakebed::iceberg
