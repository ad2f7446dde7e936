#include "lakebed/iceberg/table_state.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "lakebed/iceberg/damage.hpp"
#include "lakebed/iceberg/properties.hpp"
#include "lakebed/iceberg/schema_json.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::iceberg {
namespace {

constexpr size_t kIdentifyingBytes = 4096;

bool LiesBelow(std::string_view path, std::string_view folder) {
  return path.size() > folder.size() && path[folder.size()] == '/' && path.starts_with(folder);
}

std::string_view WithoutLeadingDot(std::string_view path) { return path.starts_with("./") ? path.substr(2) : path; }

}  // namespace

Locations::Locations(std::string_view location, std::string root)
    : root_(std::move(root)),
      location_(location.substr(0, location.find_last_not_of('/') + 1)),
      canonical_location_(IsAbsolutePath(location) ? CanonicalPath(location) : location_) {}

std::string Locations::Actual(std::string_view stored) const {
  const std::string_view location = WithoutLeadingDot(location_);
  stored = WithoutLeadingDot(stored);
  if (LiesBelow(stored, location)) return CanonicalPath(JoinPath(root_, stored.substr(location.size() + 1)));
  if (!IsAbsolutePath(stored)) return CanonicalPath(JoinPath(root_, stored));
  const std::string path = CanonicalPath(stored);
  return LiesBelow(path, canonical_location_) ? root_ + path.substr(canonical_location_.size()) : path;
}

std::string Locations::Stored(const std::string& actual) const {
  return LiesBelow(actual, root_) ? location_ + actual.substr(root_.size()) : actual;
}

std::string Locations::Directory(const std::string& kind, const Properties& properties) const {
  const std::string chosen = TextProperty(properties, "write." + kind + ".path");
  return chosen.empty() ? JoinPath(root_, kind) : Actual(chosen);
}

TableState::TableState(MetadataFile file, std::string path, std::string root, std::string_view first_bytes)
    : file_(std::move(file)),
      path_(std::move(path)),
      locations_(file_.location, std::move(root)),
      first_bytes_(first_bytes.substr(0, kIdentifyingBytes)) {}

RecordPtr TableState::FindSnapshot(std::optional<Version> id) const {
  if (!id || file_.snapshots.empty()) return nullptr;
  // A stream of commits asks only for the newest, and so never pays for the index.
  if (file_.snapshots.back()->id == *id) return file_.snapshots.back();
  const auto& index = snapshots_by_id_.Get([&] {
    std::unordered_map<Version, RecordPtr> by_id(file_.snapshots.size());
    for (const RecordPtr& snapshot : file_.snapshots) by_id[snapshot->id] = snapshot;
    return by_id;
  });
  const auto found = index.find(*id);
  return found == index.end() ? nullptr : found->second;
}

RecordPtr TableState::Head(const std::string& ref) const {
  const std::optional<Version> id = file_.Head(ref);
  RecordPtr snapshot = FindSnapshot(id);
  if (id && !snapshot) ThrowDamaged(path_, "it lacks snapshot ", *id, ", which \"", ref, "\" names");
  return snapshot;
}

void TableState::VisitAncestors(RecordPtr from, const std::function<bool(const RecordPtr&)>& visit) const {
  for (size_t visited = 0; from && visit(from); from = FindSnapshot(from->parent_id)) {
    if (++visited > file_.snapshots.size()) ThrowDamaged(path_, "snapshot ", from->id, " is its own ancestor");
  }
}

const Layout& TableState::LayoutOf(int32_t schema_id) const {
  const std::lock_guard lock(layouts_mutex_);
  auto found = layouts_.find(schema_id);
  if (found == layouts_.end()) found = layouts_.emplace(schema_id, MakeLayout(schema_id)).first;
  return found->second;
}

Layout TableState::MakeLayout(int32_t schema_id) const {
  Layout layout{.schema_id = schema_id};
  TableMetadata& metadata = layout.metadata;
  metadata.id = file_.uuid.empty() ? file_.location : file_.uuid;
  metadata.schema = file_.FindSchema(schema_id)->Parsed(path_);
  if (metadata.schema.fields.empty()) {
    throw Error(ErrorKind::kUnsupported, "The schema in ", path_, " has no columns, so there is nothing to read.");
  }
  metadata.last_field_id = file_.last_column_id;
  metadata.specs = file_.specs;
  metadata.spec = *file_.FindSpec(file_.default_spec_id);
  metadata.properties = file_.properties;
  std::erase_if(metadata.properties, [](const auto& property) { return property.first.starts_with(kBatchPrefix); });
  if (auto comment = metadata.properties.extract(kCommentProperty)) metadata.comment = std::move(comment.mapped());
  metadata.properties[kFormatVersionProperty] = std::to_string(file_.format_version);
  metadata.rules = RulesOf(file_.properties, file_.format_version);
  ApplyNameMapping(metadata, path_);

  for (const PartitionSpec& spec : file_.specs) {
    PartitionType type{.spec = spec};
    for (const PartitionField& field : spec.fields) {
      const SchemaRecord* owner = SchemaWith({field.source_id}, schema_id);
      type.fields.push_back(PartitionValueField(field, owner ? owner->Parsed(path_).Find(field.source_id) : nullptr));
    }
    layout.partition_types.emplace(spec.id, std::move(type));
  }
  return layout;
}

int32_t TableState::SchemaIdOf(const SnapshotRecord& snapshot) const {
  return snapshot.schema_id && file_.FindSchema(*snapshot.schema_id) ? *snapshot.schema_id : file_.current_schema_id;
}

const SchemaRecord* TableState::SchemaWith(const std::vector<FieldId>& fields, int32_t preferred) const {
  const auto has_all = [&](const SchemaRecord& record) {
    return std::ranges::all_of(fields, [&](FieldId id) { return record.Parsed(path_).Find(id) != nullptr; });
  };
  if (has_all(*file_.FindSchema(preferred))) return file_.FindSchema(preferred);
  for (const auto& record : std::views::reverse(file_.schemas)) {
    if (has_all(*record)) return record.get();
  }
  return nullptr;
}

const PartitionType& TableState::PartitionTypeOf(const Layout& layout, int32_t spec_id) const {
  const auto found = layout.partition_types.find(spec_id);
  if (found == layout.partition_types.end()) {
    ThrowDamaged(path_, "it lacks partition spec ", spec_id, ", which a manifest uses");
  }
  return found->second;
}

}  // namespace lakebed::iceberg
