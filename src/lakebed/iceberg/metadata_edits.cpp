#include "lakebed/iceberg/metadata_edits.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "lakebed/iceberg/properties.hpp"
#include "lakebed/iceberg/schema_json.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::iceberg {
namespace {

std::unordered_map<FieldId, const Field*> FieldsById(const Schema& schema) {
  std::unordered_map<FieldId, const Field*> fields;
  schema.Visit([&](const Field& field) { fields[field.id] = &field; });
  return fields;
}

[[noreturn]] void ThrowIdsTaken(const TableState& base) {
  throw Error(ErrorKind::kConflict, "Another commit has changed the columns or the partitioning of the table in ",
              base.locations().root(), ". Nothing was committed; run the transaction again.");
}

int32_t IdForSchema(const Schema& schema, const TableState* base, MetadataFile& next) {
  // Another engine spells the same schema differently, so the current one is compared as Lakebed would write it.
  if (base != nullptr && SchemaJson(schema, 0) == SchemaJson(base->CurrentLayout().metadata.schema, 0)) {
    return next.current_schema_id;
  }
  auto record = std::make_shared<SchemaRecord>();
  for (const auto& known : next.schemas) {
    if (known->json == SchemaJson(schema, known->id)) return known->id;
    record->id = std::max(record->id, known->id + 1);
  }
  record->json = SchemaJson(schema, record->id);
  return next.schemas.emplace_back(std::move(record))->id;
}

void ApplySpecs(const TableMetadata& metadata, const TableState* base, MetadataFile& next) {
  for (const PartitionSpec& spec : metadata.specs) {
    if (const PartitionSpec* known = next.FindSpec(spec.id)) {
      if (*known != spec) ThrowIdsTaken(*base);
      continue;
    }
    next.specs.push_back(spec);
    for (const PartitionField& field : spec.fields) next.last_partition_id = std::max(next.last_partition_id, field.id);
  }
  next.default_spec_id = metadata.spec.id;
}

// Other engines cannot open a table whose sort order names a column that it lacks.
void DropStaleSortOrder(const Schema& schema, MetadataFile& next) {
  const auto order = std::ranges::find(next.sort_orders, next.default_sort_order_id, &SortOrder::id);
  if (order == next.sort_orders.end() ||
      std::ranges::all_of(order->sources, [&](FieldId id) { return schema.Find(id); })) {
    return;
  }
  next.default_sort_order_id = 0;
  if (std::ranges::find(next.sort_orders, 0, &SortOrder::id) == next.sort_orders.end()) {
    next.sort_orders.push_back(SortOrder::Unsorted());
  }
}

void ApplyProperties(const TableMetadata& metadata, MetadataFile& next) {
  std::erase_if(next.properties, [](const auto& property) { return !property.first.starts_with(kBatchPrefix); });
  next.properties.insert(metadata.properties.begin(), metadata.properties.end());
  next.properties.erase(kFormatVersionProperty);
  if (!metadata.comment.empty()) next.properties[kCommentProperty] = metadata.comment;
}

// The first field of `wide` that `narrow` lacks, or would not take every value of. Null when there is none.
const Field* NarrowedField(const Schema& wide, const Schema& narrow) {
  const auto wide_fields = FieldsById(wide);
  const auto narrow_fields = FieldsById(narrow);
  const Field* narrowed = nullptr;
  wide.Visit([&](const Field& field) {
    const auto other = narrow_fields.find(field.id);
    const bool survives = other != narrow_fields.end() && (field.required || !other->second->required) &&
                          (field.type.IsNested() || field.type == other->second->type);
    if (!survives && narrowed == nullptr) narrowed = &field;
  });
  for (const Field& field : narrow.fields) {
    if (narrowed == nullptr && field.required && !wide_fields.contains(field.id)) narrowed = &field;
  }
  return narrowed;
}

bool FitsSchema(const PartitionSpec& spec, const Schema& schema) {
  return std::ranges::all_of(spec.fields, [&](const PartitionField& field) {
    return field.transform.kind == Transform::Kind::kVoid || schema.Find(field.source_id) != nullptr;
  });
}

// Today's spec if the schema has its columns, or else the newest for which it has.
void ChooseSpecFor(const Schema& schema, MetadataFile& next) {
  if (FitsSchema(*next.FindSpec(next.default_spec_id), schema)) return;
  std::optional<int32_t> newest_fitting;
  int32_t unused_id = 0;
  for (const PartitionSpec& spec : next.specs) {
    if (FitsSchema(spec, schema)) newest_fitting = std::max(newest_fitting.value_or(spec.id), spec.id);
    unused_id = std::max(unused_id, spec.id + 1);
  }
  if (!newest_fitting) next.specs.push_back({.id = unused_id});
  next.default_spec_id = newest_fitting.value_or(unused_id);
}

}  // namespace

MetadataFile BeginNextFile(const TableState* base, const std::string& root, Millis now) {
  if (base == nullptr) return {.location = root, .last_updated = now, .last_partition_id = kFirstPartitionFieldId - 1};
  MetadataFile next = base->file();
  next.metadata_log.push_back({next.last_updated, base->locations().Stored(base->path())});
  // Engines disagree on which of two equal times AS OF picks, and refuse a log that steps back.
  next.last_updated = std::max(now, next.last_updated + 1);
  for (const SnapshotLogEntry& entry : next.snapshot_log)
    next.last_updated = std::max(next.last_updated, entry.timestamp + 1);
  return next;
}

std::vector<MetadataLogEntry> TrimMetadataLog(MetadataFile& next) {
  std::vector<MetadataLogEntry>& log = next.metadata_log;
  const auto kept = log.end() - std::min<int64_t>(std::ssize(log), KeptMetadataFiles(next.properties));
  std::vector<MetadataLogEntry> dropped(log.begin(), kept);
  log.erase(log.begin(), kept);
  return dropped;
}

void ApplyMetadata(const TableMetadata& metadata, const TableState* base, MetadataFile& next) {
  if (base != nullptr) {
    const auto known = FieldsById(base->CurrentLayout().metadata.schema);
    metadata.schema.Visit([&](const Field& field) {
      if (field.id <= next.last_column_id && !known.contains(field.id)) ThrowIdsTaken(*base);
    });
  }
  next.format_version = static_cast<int>(IntegerProperty(metadata.properties, kFormatVersionProperty).value());
  if (metadata.id != next.location) next.uuid = metadata.id;
  next.last_column_id = std::max(next.last_column_id, metadata.last_field_id);
  next.current_schema_id = IdForSchema(metadata.schema, base, next);
  ApplySpecs(metadata, base, next);
  DropStaleSortOrder(metadata.schema, next);
  ApplyProperties(metadata, next);
}

void RestoreSchema(const TableState& base, const SnapshotRecord& target, const std::string& branch,
                   MetadataFile& next) {
  const Layout& restored = base.LayoutOf(base.SchemaIdOf(target));
  const Schema& schema = restored.metadata.schema;
  const Field* narrowed = NarrowedField(base.CurrentLayout().metadata.schema, schema);
  for (const auto& [name, ref] : next.refs) {
    if (narrowed == nullptr || ref.is_tag || name == branch) continue;
    throw Error(ErrorKind::kSchema, "Restoring version ", target.id, " would drop or narrow the column \"",
                narrowed->name, "\", and the branch \"", name,
                "\" shares the schema. Drop that branch, or bring back the rows alone ", "with rollback_to_snapshot.");
  }
  next.current_schema_id = restored.schema_id;
  ChooseSpecFor(schema, next);
  DropStaleSortOrder(schema, next);
}

void MoveBranch(const std::string& branch, Version snapshot_id, MetadataFile& next) {
  if (next.Head(branch) == snapshot_id) return;
  next.refs[branch].snapshot_id = snapshot_id;
  if (branch == kMainBranch) next.snapshot_log.push_back({next.last_updated, snapshot_id});
}

}  // namespace lakebed::iceberg
