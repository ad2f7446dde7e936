#include "lakebed/delta/admit.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/delta/properties.hpp"
#include "lakebed/delta/schema_change.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::delta {
namespace {

using duckdb::StringUtil;

constexpr std::array kOwnProperties = {kMaxColumnId, kCommitTimestampsFromVersion, kCommitTimestampsFromTime,
                                       kRowIdColumnName, kRowVersionColumnName};

std::string ColumnPathText(const std::vector<const Field*>& path) {
  std::string text;
  for (const Field* field : path) {
    const bool plain =
        std::ranges::all_of(field->name, [](char c) { return StringUtil::CharacterIsAlphaNumeric(c) || c == '_'; });
    text += (text.empty() ? "" : ".") + (plain ? field->name : "`" + StringUtil::Replace(field->name, "`", "``") + "`");
  }
  return text;
}

class Admitter {
 public:
  Admitter(const LogFolder& folder, const DeltaSnapshot* base, const TableMetadata* current, TableMetadata proposed,
           bool replaces)
      : folder_(folder),
        base_(base),
        current_(current),
        starts_over_(current == nullptr || replaces),
        before_(current != nullptr ? current->properties : Properties()),
        protocol_before_(current != nullptr ? ListedProtocol(before_) : Protocol{1, 1}),
        next_(std::move(proposed)),
        properties_(next_.properties) {}

  Admission Run() {
    next_.id = current_ != nullptr ? current_->id : folder_.runtime().NewUuid();
    FitSchema(next_.schema, starts_over_ ? nullptr : &current_->schema);
    if (!next_.schema.identifier_fields.empty()) {
      throw Error(ErrorKind::kUnsupported, "Identifier fields are Iceberg's. On a Delta table, give UNDO a KEY.");
    }
    AdmitProperties();
    AdmitPartitioning();
    if (starts_over_) {
      ForgetPast(next_.schema.fields);
    } else {
      AdmitSchemaChange();
    }
    CheckNames();
    MapColumns();
    const Protocol protocol = RaiseProtocol();
    ListProtocol(protocol, properties_);
    // Read back as a reader will, so that ids and rules are those that the committed table has.
    return {Definition(protocol, ActionOf(next_, {}), folder_.root(), "The new schema").metadata, Notice(protocol)};
  }

 private:
  bool Changes(const char* key) const { return WordProperty(properties_, key) != WordProperty(before_, key); }

  void AdmitProperties() {
    properties_ = CheckedProperties(properties_, before_);
    for (const char* key : kOwnProperties) {
      if (!starts_over_ && Changes(key)) {
        throw Error(ErrorKind::kInvalidInput, "The property ", key,
                    " is the table's own to set, and cannot be changed.");
      }
      CopyProperty(before_, key, properties_);
    }
    if (starts_over_) {
      AddDefaults();
    } else {
      CheckProtocolStays();
    }
    const std::optional<Millis> log = DurationProperty(properties_, kLogRetention);
    if (Changes(kLogRetention) && log > kDefaultFileRetention) {
      properties_.emplace(kFileRetention, properties_.at(kLogRetention));
    }
    // A replacement keeps the table's history, and so for how long.
    for (const char* key : {kFileRetention, kLogRetention, kLogCleanup, "gc.enabled"}) {
      if (starts_over_ && !properties_.contains(key)) CopyProperty(before_, key, properties_);
    }
    if (IsOn(properties_, kRowTracking) && !properties_.contains(kRowIdColumnName)) {
      properties_[kRowIdColumnName] = "_row-id-col-" + folder_.runtime().NewUuid();
      properties_[kRowVersionColumnName] = "_row-commit-version-col-" + folder_.runtime().NewUuid();
    }
  }

  // A replacement gets no feature that the table did not have, since its readers and writers may lack it.
  void AddDefaults() {
    if (current_ == nullptr || protocol_before_.Supports("deletionVectors"))
      properties_.emplace(kDeletionVectors, "true");
    if (current_ == nullptr || protocol_before_.Supports("inCommitTimestamp"))
      properties_.emplace(kCommitTimestamps, "true");
    if (!properties_.contains(kMappingMode)) CopyProperty(before_, kMappingMode, properties_);
  }

  void CheckProtocolStays() const {
    for (const auto& [key, value] : before_) {
      if (IsProtocolProperty(key) &&
          (!properties_.contains(key) || NumberProperty(properties_, key) < NumberProperty(before_, key))) {
        throw Error(ErrorKind::kUnsupported, "The property ", key,
                    " cannot be lowered or unset: a table keeps its protocol.");
      }
    }
  }

  // Afterwards each partition field has its column's name.
  void AdmitPartitioning() {
    std::vector<const Field*> columns;
    for (PartitionField& field : next_.spec.fields) {
      const Field* column = field.source_id != kNewField ? next_.schema.Find(field.source_id)
                                                         : next_.schema.Find(std::string_view(field.name));
      if (field.transform != Transform()) {
        throw Error(ErrorKind::kUnsupported, "Delta partitions by plain columns, not by ", field.transform.ToString(),
                    ". Use a generated column, or USING iceberg.");
      }
      if (column == nullptr && !starts_over_) {
        throw Error(ErrorKind::kSchema, "Column \"", field.name,
                    "\" cannot be dropped, because the table is partitioned by it.");
      }
      if (column == nullptr || column != next_.schema.Find(std::string_view(column->name)) || column->type.IsNested() ||
          column->type.id() == LogicalTypeId::VARIANT || column->identity || std::ranges::count(columns, column) > 0) {
        throw Error(ErrorKind::kSchema, "A Delta table cannot be partitioned by \"",
                    column != nullptr ? column->name : field.name,
                    "\". Name top-level columns of simple types, each once, and no identity column.");
      }
      columns.push_back(column);
      field.name = column->name;
    }
    if (!starts_over_ &&
        !std::ranges::equal(columns, current_->spec.fields, {}, &Field::id, &PartitionField::source_id)) {
      throw Error(ErrorKind::kUnsupported,
                  "A Delta table's partitioning cannot change. Rewrite it with CREATE OR REPLACE TABLE.");
    }
    if (columns.size() == next_.schema.fields.size()) {
      throw Error(ErrorKind::kSchema, "A Delta table needs a column that it is not partitioned by.");
    }
  }

  void AdmitSchemaChange() {
    std::vector<FieldId> fixed;
    if (base_ != nullptr) {
      for (const Field* column : ClusteringColumns(base_->state(), current_->schema)) fixed.push_back(column->id);
    }
    const SchemaNeeds needs = EvolveSchema(*current_, fixed, next_);
    const std::string mode = WordProperty(properties_, kMappingMode);
    if (MapsColumns(before_) ? Changes(kMappingMode) : mode == "id") {
      throw Error(ErrorKind::kUnsupported, "On a table that exists, ", kMappingMode,
                  " can only go from 'none' to 'name'.");
    }
    if (!MapsColumns(before_) && !needs.mapping_for_rename.empty())
      TurnOn(kMappingMode, "name", "Renaming", needs.mapping_for_rename);
    if (!MapsColumns(before_) && !needs.mapping_for_drop.empty())
      TurnOn(kMappingMode, "name", "Dropping", needs.mapping_for_drop);
    if (!needs.widening.empty()) TurnOn(kTypeWidening, "true", "Widening", needs.widening);
    if (!Changes(kStatsColumns)) FollowStatsColumns();
  }

  // Turns on a reader feature that an ALTER needs, where the table's readers already deal in features.
  void TurnOn(const char* key, const char* value, const char* verb, const std::string& column) {
    if (WordProperty(properties_, key) == value) return;
    if (protocol_before_.reader_version < 3 || properties_.contains(key)) {
      throw Error(ErrorKind::kUnsupported, verb, " column \"", column,
                  "\" needs a feature that some of this table's readers may lack. ",
                  "To go ahead, first run ALTER TABLE ... SET TBLPROPERTIES ('", key, "' = '", value, "').");
    }
    properties_[key] = value;
  }

  // The property names columns, so it must follow renames and drops.
  void FollowStatsColumns() {
    if (!properties_.contains(kStatsColumns)) return;
    std::string before;
    std::string after;
    for (const std::vector<std::string>& names : ParseColumnList(properties_.at(kStatsColumns))) {
      const Field* column = FindMember(current_->schema, names, false);
      if (column == nullptr) continue;
      before += "," + ColumnPathText(current_->schema.PathTo(column->id));
      if (next_.schema.Find(column->id) != nullptr) after += "," + ColumnPathText(next_.schema.PathTo(column->id));
    }
    if (after != before) properties_[kStatsColumns] = after.substr(after.empty() ? 0 : 1);
  }

  void CheckNames() const {
    for (const char* name : {"_change_type", "_commit_version", "_commit_timestamp"}) {
      if (IsOn(properties_, kChangeFeed) && next_.schema.Find(std::string_view(name)) != nullptr) {
        throw Error(ErrorKind::kSchema, "Column \"", name, "\" has a name that the change feed needs. Rename it.");
      }
    }
    if (!properties_.contains(kStatsColumns) || (!starts_over_ && !Changes(kStatsColumns))) return;
    for (const std::vector<std::string>& names : ParseColumnList(properties_.at(kStatsColumns))) {
      const Field* column = FindMember(next_.schema, names, false);
      if (column == nullptr || std::ranges::count(next_.spec.fields, column->name, &PartitionField::name) > 0) {
        throw Error(ErrorKind::kSchema, kStatsColumns, " names \"", names.back(),
                    "\", which is no column of the data files.");
      }
    }
  }

  void MapColumns() {
    const std::string mode = WordProperty(properties_, kMappingMode);
    const bool maps = mode == "name" || mode == "id";
    const bool had_ids = !starts_over_ && MapsColumns(before_);
    int64_t max_id = NumberProperty(before_, kMaxColumnId).value_or(0);
    if (current_ != nullptr && MapsColumns(before_)) {
      current_->schema.Visit(
          [&](const Field& field) { max_id = std::max<int64_t>(max_id, field.physical_name.empty() ? 0 : field.id); });
    }
    const std::function<void(std::vector<Field>&, bool)> assign = [&](std::vector<Field>& fields, bool are_members) {
      for (Field& field : fields) {
        const bool is_new = field.physical_name.empty();
        if (are_members && maps && (is_new || !had_ids)) field.id = static_cast<FieldId>(++max_id);
        if (are_members && is_new) field.physical_name = maps ? "col-" + folder_.runtime().NewUuid() : field.name;
        assign(field.children, field.type.id() == LogicalTypeId::STRUCT);
      }
    };
    assign(next_.schema.fields, true);
    if (maps) properties_[kMaxColumnId] = std::to_string(max_id);
  }

  Protocol RaiseProtocol() const {
    // Spark gives every new table these, so that it can take NOT NULL or `delta.appendOnly` later.
    Protocol protocol = current_ != nullptr ? protocol_before_ : Protocol{1, 2};
    protocol.Merge(ListedProtocol(properties_));
    const Protocol asked_for = protocol;
    RequireFeatures(next_, protocol);
    for (const char* feature : {"timestampNtz", "variantType"}) {
      if (!starts_over_ && asked_for.reader_version < 3 && protocol.Supports(feature) && !asked_for.Supports(feature)) {
        throw Error(ErrorKind::kUnsupported, "A ", feature == std::string_view("variantType") ? "VARIANT" : "TIMESTAMP",
                    " column needs a feature that some of this table's readers may lack. To go ahead, first run ALTER "
                    "TABLE ... ",
                    "SET TBLPROPERTIES ('", kFeaturePrefix, feature, "' = 'supported').");
      }
    }
    return protocol;
  }

  std::string Notice(const Protocol& protocol) const {
    std::string added;
    for (const std::string& feature : protocol.ReaderFeatures()) {
      if (!protocol_before_.Supports(feature)) added += (added.empty() ? "" : ", ") + feature;
    }
    if (current_ == nullptr || added.empty()) return "";
    return "Added the Delta reader feature " + added + ". Engines that lack it can no longer read the table.";
  }

  const LogFolder& folder_;
  const DeltaSnapshot* base_;
  const TableMetadata* current_;
  // No file survives.
  bool starts_over_;
  Properties before_;
  Protocol protocol_before_;
  TableMetadata next_;
  // Those of `next_`.
  Properties& properties_;
};

}  // namespace

Admission AdmitMetadata(const LogFolder& folder, const DeltaSnapshot* base, const TableMetadata* current,
                        TableMetadata proposed, bool replaces) {
  return Admitter(folder, base, current, std::move(proposed), replaces).Run();
}

}  // namespace lakebed::delta
