#include "lakebed/delta/definition.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/delta/properties.hpp"
#include "lakebed/delta/schema_json.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::delta {
namespace {

bool NamesMappingMode(const Properties& properties) {
  const std::string mode = WordProperty(properties, kMappingMode);
  return !mode.empty() && mode != "none";
}

std::optional<RowLineage> LineageOf(const Properties& properties) {
  // The ids that Iceberg reserves for the same two columns.
  constexpr FieldId kRowId = std::numeric_limits<FieldId>::max() - 107;
  constexpr FieldId kRowVersion = kRowId - 1;
  if (!properties.contains(kRowIdColumnName) || !properties.contains(kRowVersionColumnName)) return std::nullopt;
  const auto hidden = [&](FieldId id, const char* key) {
    const std::string& name = properties.at(key);
    Field field = Field::Of(name, LogicalType::BIGINT);
    field.id = id;
    field.physical_name = name;
    field.mapped_names = {name};
    return field;
  };
  return RowLineage{hidden(kRowId, kRowIdColumnName), hidden(kRowVersion, kRowVersionColumnName)};
}

void SetRetention(const Properties& properties, TableRules& rules) {
  const std::optional<Millis> files = DurationProperty(properties, kFileRetention);
  const std::optional<Millis> log = DurationProperty(properties, kLogRetention);
  rules.retention = files.value_or(std::max(kDefaultFileRetention, log.value_or(0)));
  // A retention that cannot be understood may have meant any length.
  const bool understood =
      files || (!properties.contains(kFileRetention) && (log || !properties.contains(kLogRetention)));
  rules.may_delete_files = understood && FlagProperty(properties, "gc.enabled").value_or(true);
}

TableRules RulesOf(const Definition& definition) {
  const Properties& properties = definition.action.configuration;
  const auto active = [&](const char* key, const char* feature) {
    return IsOn(properties, key) && definition.protocol.Supports(feature);
  };
  TableRules rules;
  if (active(kDeletionVectors, "deletionVectors")) {
    rules.delete_mode = rules.update_mode = rules.merge_mode = WriteMode::kMergeOnRead;
  }
  rules.append_only = IsOn(properties, kAppendOnly);
  rules.change_feed = active(kChangeFeed, "changeDataFeed");
  rules.widens_types = active(kTypeWidening, "typeWidening");
  if (active(kRowTracking, "rowTracking")) rules.row_lineage = LineageOf(properties);
  rules.partition_columns_in_files = definition.protocol.Supports("materializePartitionColumns");
  rules.field_ids_in_files = definition.maps_columns;
  rules.empty_partition_value_is_null = true;
  rules.target_file_size = SizeProperty(properties, kTargetFileSize).value_or(rules.target_file_size);
  const std::string codec = WordProperty(properties, kCodec);
  rules.compression = codec == "none" ? "uncompressed" : codec;
  SetRetention(properties, rules);
  rules.retry = {NumberProperty(properties, "commit.retry.num-retries"),
                 NumberProperty(properties, "commit.retry.min-wait-ms"),
                 NumberProperty(properties, "commit.retry.max-wait-ms"),
                 NumberProperty(properties, "commit.retry.total-timeout-ms")};
  return rules;
}

}  // namespace

Definition::Definition(Protocol table_protocol, MetadataAction table_action, const std::string& root,
                       const std::string& source)
    : protocol(std::move(table_protocol)), action(std::move(table_action)) {
  protocol.CheckReadable(root);
  const Properties& configuration = action.configuration;
  maps_columns = NamesMappingMode(configuration) && protocol.Supports("columnMapping");
  has_commit_timestamps = IsOn(configuration, kCommitTimestamps) && protocol.Supports("inCommitTimestamp");
  assigns_row_ids = protocol.Supports("rowTracking") && !IsOn(configuration, kRowTrackingSuspended);
  const std::string mode = maps_columns ? WordProperty(configuration, kMappingMode) : "name";
  if (mode != "name" && mode != "id") {
    throw Error(ErrorKind::kUnsupported, source, " sets the column mapping mode '", mode, "', which Lakebed lacks.");
  }

  metadata.id = action.id;
  metadata.comment = action.description;
  metadata.schema.fields = ParseSchema(action.schema, maps_columns, source);
  metadata.schema.matching = mode == "id" ? Matching::kById : Matching::kByName;
  for (const std::string& name : action.partition_columns) {
    const Field* column = metadata.schema.Find(std::string_view(name));
    if (column == nullptr || column->type.IsNested()) {
      throw Error(ErrorKind::kCorrupt, source, " is damaged: \"", name, "\" is no column that can partition the table");
    }
    const auto id = static_cast<FieldId>(1000 + partition_columns.size());
    metadata.spec.fields.push_back({.source_id = column->id, .id = id, .name = column->name});
    partition_columns.push_back(*column);
  }
  metadata.specs = {metadata.spec};
  for (const auto& [key, value] : configuration) {
    if (duckdb::StringUtil::Lower(key).starts_with(kConstraintPrefix)) {
      metadata.checks.emplace(key.substr(kConstraintPrefix.size()), value);
    } else if (!IsProtocolProperty(key)) {
      metadata.properties.emplace(key, value);
    }
  }
  ListProtocol(protocol, metadata.properties);
  metadata.rules = RulesOf(*this);
}

bool MapsColumns(const Properties& properties) {
  return NamesMappingMode(properties) && ListedProtocol(properties).Supports("columnMapping");
}

MetadataAction ActionOf(const TableMetadata& metadata, MetadataAction previous) {
  MetadataAction action = std::move(previous);
  action.id = metadata.id;
  action.description = metadata.comment;
  action.schema = SchemaJson(metadata.schema.fields, MapsColumns(metadata.properties));
  action.partition_columns.clear();
  for (const PartitionField& field : metadata.spec.fields) action.partition_columns.push_back(field.name);
  action.configuration = metadata.properties;
  std::erase_if(action.configuration, [](const auto& property) { return IsProtocolProperty(property.first); });
  for (const auto& [name, sql] : metadata.checks) {
    action.configuration[std::string(kConstraintPrefix) + duckdb::StringUtil::Lower(name)] = sql;
  }
  return action;
}

void RequireFeatures(const TableMetadata& metadata, Protocol& protocol) {
  const auto require_if = [&](bool used, const char* feature) {
    if (used) protocol.Require(feature);
  };
  const Properties& properties = metadata.properties;
  // Those that only a list can name come first, so that no legacy version brings along features that are not used.
  require_if(IsOn(properties, kDeletionVectors), "deletionVectors");
  require_if(IsOn(properties, kCommitTimestamps), "inCommitTimestamp");
  require_if(IsOn(properties, kRowTracking), "rowTracking");
  require_if(IsOn(properties, kTypeWidening), "typeWidening");
  require_if(WordProperty(properties, kCheckpointPolicy) == "v2", "v2Checkpoint");
  metadata.schema.Visit([&](const Field& field) {
    require_if(field.type.id() == LogicalTypeId::TIMESTAMP, "timestampNtz");
    require_if(field.type.id() == LogicalTypeId::VARIANT, "variantType");
    require_if(!field.default_expression.empty(), "allowColumnDefaults");
  });
  metadata.schema.Visit([&](const Field& field) {
    require_if((field.required && !field.physical_name.empty()) || !field.invariant.empty(), "invariants");
    require_if(!field.generation_expression.empty(), "generatedColumns");
    require_if(field.identity.has_value(), "identityColumns");
  });
  require_if(IsOn(properties, kAppendOnly), "appendOnly");
  require_if(!metadata.checks.empty(), "checkConstraints");
  require_if(IsOn(properties, kChangeFeed), "changeDataFeed");
  require_if(NamesMappingMode(properties), "columnMapping");
}

const Field* FindMember(const Schema& schema, const std::vector<std::string>& names, bool physical) {
  const Field* member = nullptr;
  for (const std::string& name : names) {
    if (member != nullptr && member->type.id() != LogicalTypeId::STRUCT) return nullptr;
    const std::vector<Field>& siblings = member == nullptr ? schema.fields : member->children;
    const auto found = std::ranges::find_if(siblings, [&](const Field& field) {
      return duckdb::StringUtil::CIEquals(physical ? field.FileName() : field.name, name);
    });
    if (found == siblings.end()) return nullptr;
    member = &*found;
  }
  return member;
}

std::vector<const Field*> ClusteringColumns(const TableState& state, const Schema& schema) {
  std::vector<const Field*> columns;
  const auto domain = state.domains.find(kClusteringDomain);
  if (domain == state.domains.end() || domain->second.removed) return columns;
  JsonParser parser;
  const Json json = parser.Parse(domain->second.configuration, "The table's delta.clustering domain");
  for (const Json& column : json["clusteringColumns"].Items()) {
    // Spark writes each column as a list of names, and the protocol's example as one name.
    std::vector<std::string> names;
    for (const Json& name : column.IsArray() ? column.Items() : std::vector{column}) names.emplace_back(name.String());
    if (const Field* field = FindMember(schema, names, true)) columns.push_back(field);
  }
  return columns;
}

}  // namespace lakebed::delta
