#include "lakebed/iceberg/rest_updates.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>
#include <vector>

#include "lakebed/iceberg/schema_json.hpp"

namespace lakebed::iceberg {
namespace {

// Stands for the schema, spec or sort order that the same request added last, whatever id the catalog gives it.
constexpr int kLastAdded = -1;

class UpdateWriter {
 public:
  UpdateWriter(const MetadataFile* base, const MetadataFile& next)
      : is_new_(base == nullptr), base_(base ? *base : nothing_), next_(next) {}

  std::string Write() {
    json_.BeginArray();
    if (next_.uuid != base_.uuid) Action("assign-uuid").Key("uuid").String(next_.uuid).EndObject();
    if (is_new_ || next_.format_version != base_.format_version) {
      Action("upgrade-format-version").Key("format-version").Int(next_.format_version).EndObject();
    }
    Schemas();
    Specs();
    SortOrders();
    if (next_.location != base_.location) Action("set-location").Key("location").String(next_.location).EndObject();
    PropertyChanges();
    Snapshots();
    return json_.EndArray().Take();
  }

 private:
  JsonWriter& Action(std::string_view name) { return json_.BeginObject().Key("action").String(name); }

  void Schemas() {
    std::optional<int32_t> added;
    for (const auto& schema : next_.schemas) {
      if (base_.FindSchema(schema->id) != nullptr) continue;
      Action("add-schema").Key("schema").Raw(schema->json).Key("last-column-id").Int(next_.last_column_id).EndObject();
      added = schema->id;
    }
    const int32_t id = next_.current_schema_id;
    if (added || id != base_.current_schema_id) {
      Action("set-current-schema").Key("schema-id").Int(id == added ? kLastAdded : id).EndObject();
    }
  }

  void Specs() {
    std::optional<int32_t> added;
    for (const PartitionSpec& spec : next_.specs) {
      if (base_.FindSpec(spec.id) != nullptr) continue;
      Action("add-spec").Key("spec").Raw(SpecJson(spec)).EndObject();
      added = spec.id;
    }
    const int32_t id = next_.default_spec_id;
    if (added || id != base_.default_spec_id) {
      Action("set-default-spec").Key("spec-id").Int(id == added ? kLastAdded : id).EndObject();
    }
  }

  void SortOrders() {
    std::optional<int32_t> added;
    for (const SortOrder& order : next_.sort_orders) {
      if (std::ranges::find(base_.sort_orders, order.id, &SortOrder::id) != base_.sort_orders.end()) continue;
      Action("add-sort-order").Key("sort-order").Raw(order.json).EndObject();
      added = order.id;
    }
    const int32_t id = next_.default_sort_order_id;
    if (added || id != base_.default_sort_order_id) {
      Action("set-default-sort-order").Key("sort-order-id").Int(id == added ? kLastAdded : id).EndObject();
    }
  }

  void PropertyChanges() {
    Properties set;
    std::ranges::set_difference(next_.properties, base_.properties, std::inserter(set, set.end()));
    if (!set.empty()) Action("set-properties").Key("updates").StringMap(set).EndObject();
    std::vector<std::string> removed;
    for (const auto& [key, value] : base_.properties) {
      if (!next_.properties.contains(key)) removed.push_back(key);
    }
    if (!removed.empty()) Action("remove-properties").Key("removals").StringArray(removed).EndObject();
  }

  void Snapshots() {
    std::unordered_set<Version> gone;
    for (const RecordPtr& snapshot : base_.snapshots) gone.insert(snapshot->id);
    for (const RecordPtr& snapshot : next_.snapshots) {
      if (gone.erase(snapshot->id) == 0) Action("add-snapshot").Key("snapshot").Raw(snapshot->json).EndObject();
    }
    for (const auto& [name, ref] : base_.refs) {
      if (!next_.refs.contains(name)) Action("remove-snapshot-ref").Key("ref-name").String(name).EndObject();
    }
    for (const auto& [name, ref] : next_.refs) {
      if (base_.refs.contains(name) && base_.refs.at(name) == ref) continue;
      ref.WriteMembers(Action("set-snapshot-ref").Key("ref-name").String(name));
      json_.EndObject();
    }
    for (const Version id : gone)
      Action("remove-snapshots").Key("snapshot-ids").BeginArray().Int(id).EndArray().EndObject();
  }

  const MetadataFile nothing_{.sort_orders = {}};
  const bool is_new_;
  const MetadataFile& base_;
  const MetadataFile& next_;
  JsonWriter json_;
};

}  // namespace

std::string RestRequirements(const MetadataFile* base, const MetadataFile& next, const std::string& branch) {
  JsonWriter json;
  const auto require = [&](std::string_view type) -> JsonWriter& {
    return json.BeginObject().Key("type").String(type);
  };
  json.BeginArray();
  if (base == nullptr) return require("assert-create").EndObject().EndArray().Take();

  if (!base->uuid.empty()) require("assert-table-uuid").Key("uuid").String(base->uuid).EndObject();
  // Rows were checked against this schema and spec, so they are asserted even when the commit leaves them alone.
  require("assert-current-schema-id").Key("current-schema-id").Int(base->current_schema_id).EndObject();
  require("assert-default-spec-id").Key("default-spec-id").Int(base->default_spec_id).EndObject();
  if (next.schemas.size() != base->schemas.size()) {
    require("assert-last-assigned-field-id").Key("last-assigned-field-id").Int(base->last_column_id).EndObject();
  }
  if (next.specs.size() != base->specs.size()) {
    require("assert-last-assigned-partition-id")
        .Key("last-assigned-partition-id")
        .Int(base->last_partition_id)
        .EndObject();
  }
  std::set<std::string> refs = {branch};
  for (const MetadataFile* file : {base, &next}) {
    for (const auto& [name, ref] : file->refs) {
      if (base->Head(name) != next.Head(name)) refs.insert(name);
    }
  }
  for (const std::string& name : refs) {
    require("assert-ref-snapshot-id").Key("ref").String(name).Key("snapshot-id");
    (base->Head(name) ? json.Int(*base->Head(name)) : json.Null()).EndObject();
  }
  return json.EndArray().Take();
}

std::string RestUpdates(const MetadataFile* base, const MetadataFile& next) { return UpdateWriter(base, next).Write(); }

}  // namespace lakebed::iceberg
