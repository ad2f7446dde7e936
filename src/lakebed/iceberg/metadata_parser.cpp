#include <algorithm>
#include <utility>

#include "lakebed/iceberg/compression.hpp"
#include "lakebed/iceberg/damage.hpp"
#include "lakebed/iceberg/metadata_file.hpp"
#include "lakebed/iceberg/schema_json.hpp"

namespace lakebed::iceberg {
namespace {

constexpr std::string_view kGzipMagic = "\x1F\x8B";
// Far beyond any real time or count, and far from overflowing when a commit adds to it.
constexpr int64_t kMaxCounter = int64_t{1} << 62;
constexpr Millis kMaxTimestamp = int64_t{1} << 49;

int64_t CounterOf(const Json& json, int64_t limit) {
  if (json.Int() < 0 || json.Int() > limit) json.Reject("within range");
  return json.Int();
}

class MetadataParser {
 public:
  MetadataParser(std::string_view text, std::string_view path) : path_(path) {
    // The snapshots are most of the file. They are parsed one by one, so that each keeps its bytes.
    JsonWriter rest;
    rest.BeginObject();
    for (auto& [key, json] : SplitJsonObject(text, path)) {
      if (key == "snapshots") {
        snapshots_json_ = json;
      } else {
        rest.Key(key).Raw(json);
        unread_.emplace(std::move(key), json);
      }
    }
    root_ = parser_.Parse(rest.EndObject().text(), path);
  }

  MetadataFile Parse(const MetadataFile* earlier) {
    ReadHeader();
    ReadSchemas();
    ReadSpecs();
    ReadSortOrders();
    ReadRefs();
    ReadLogs();
    if (snapshots_json_ != "null") ReadSnapshots(earlier);
    file_.other_members.insert(unread_.begin(), unread_.end());
    return std::move(file_);
  }

 private:
  Json Take(const char* key) {
    unread_.erase(key);
    return root_[key];
  }

  // For a member that only later format versions require.
  Json TakeSince(int format_version, const char* key) {
    const Json json = Take(key);
    if (!json && file_.format_version >= format_version) json.Reject("set in this format version");
    return json;
  }

  void ReadHeader() {
    file_.format_version = Take("format-version").Int32();
    if (file_.format_version < 1 || file_.format_version > kHighestFormatVersion) {
      throw Error(ErrorKind::kUnsupported, path_, " has Iceberg format version ", file_.format_version,
                  ". Lakebed reads versions 1 to ", kHighestFormatVersion, ".");
    }
    file_.uuid = Take("table-uuid").StringOr();
    file_.location = Take("location").String();
    file_.last_updated = CounterOf(Take("last-updated-ms"), kMaxTimestamp);
    file_.last_column_id = Take("last-column-id").Int32();
    file_.properties = Take("properties").TextMap();
    if (const Json last = TakeSince(2, "last-sequence-number"))
      file_.last_sequence_number = CounterOf(last, kMaxCounter);
    if (const Json next = Take("next-row-id")) file_.next_row_id = CounterOf(next, kMaxCounter);
  }

  void AddSchema(const Json& json) {
    auto schema = std::make_shared<SchemaRecord>();
    schema->id = json["schema-id"] ? json["schema-id"].Int32() : 0;
    schema->json = json["schema-id"] ? json.Dump() : SchemaJson(ParseSchema(json.Dump(), path_), 0);
    file_.schemas.push_back(std::move(schema));
  }

  void ReadSchemas() {
    const Json only_schema = Take("schema");
    const Json current_id = Take("current-schema-id");
    for (const Json& schema : Take("schemas").Items()) AddSchema(schema);
    if (file_.schemas.empty() && only_schema) AddSchema(only_schema);
    file_.current_schema_id = file_.schemas.size() == 1 && !current_id ? file_.schemas[0]->id : current_id.Int32();
    if (file_.FindSchema(file_.current_schema_id) == nullptr) ThrowDamaged(path_, "it lacks its current schema");
  }

  void ReadSpecs() {
    const Json only_spec = Take("partition-spec");
    const Json default_id = Take("default-spec-id");
    for (const Json& spec : Take("partition-specs").Items()) {
      file_.specs.push_back(ParseSpec(spec["spec-id"].Int32(), spec["fields"]));
    }
    if (file_.specs.empty()) file_.specs.push_back(ParseSpec(0, only_spec));
    file_.default_spec_id = file_.specs.size() == 1 && !default_id ? file_.specs[0].id : default_id.Int32();
    if (file_.FindSpec(file_.default_spec_id) == nullptr) ThrowDamaged(path_, "it lacks its default partition spec");
    const Json last_id = Take("last-partition-id");
    file_.last_partition_id = last_id ? last_id.Int32() : kFirstPartitionFieldId - 1;
    for (const PartitionSpec& spec : file_.specs) {
      for (const PartitionField& field : spec.fields)
        file_.last_partition_id = std::max(file_.last_partition_id, field.id);
    }
  }

  void ReadSortOrders() {
    const std::vector<Json> orders = Take("sort-orders").Items();
    if (!orders.empty()) file_.sort_orders.clear();
    for (const Json& json : orders) {
      SortOrder order{.id = json["order-id"].Int32(), .json = json.Dump()};
      for (const Json& field : json["fields"].Items()) {
        if (field["source-id"]) order.sources.push_back(field["source-id"].Int32());
      }
      file_.sort_orders.push_back(std::move(order));
    }
    if (const Json id = Take("default-sort-order-id")) file_.default_sort_order_id = id.Int32();
  }

  void ReadRefs() {
    for (const auto& [name, json] : Take("refs").Members()) {
      file_.refs[std::string(name)] = {.snapshot_id = json["snapshot-id"].Int(),
                                       .is_tag = json["type"].String() == "tag",
                                       .max_ref_age = json["max-ref-age-ms"].OptionalInt(),
                                       .max_snapshot_age = json["max-snapshot-age-ms"].OptionalInt(),
                                       .min_snapshots = json["min-snapshots-to-keep"].OptionalInt()};
    }
    const Version current = Take("current-snapshot-id").OptionalInt().value_or(-1);
    if (current != -1 && file_.refs.emplace(kMainBranch, Ref{current}).first->second.snapshot_id != current) {
      ThrowDamaged(path_, "its current snapshot is not the head of its main branch");
    }
  }

  void ReadLogs() {
    for (const Json& entry : Take("snapshot-log").Items()) {
      file_.snapshot_log.push_back({CounterOf(entry["timestamp-ms"], kMaxTimestamp), entry["snapshot-id"].Int()});
    }
    for (const Json& entry : Take("metadata-log").Items()) {
      file_.metadata_log.push_back(
          {CounterOf(entry["timestamp-ms"], kMaxTimestamp), std::string(entry["metadata-file"].String())});
    }
  }

  void ReadSnapshots(const MetadataFile* earlier) {
    JsonParser parser;
    for (const std::string_view json : SplitJsonArray(snapshots_json_, path_)) {
      const size_t position = file_.snapshots.size();
      const bool is_known =
          earlier != nullptr && position < earlier->snapshots.size() && earlier->snapshots[position]->json == json;
      file_.snapshots.push_back(is_known ? earlier->snapshots[position]
                                         : ReadSnapshot(parser.Parse(json, path_), json));
    }
  }

  static RecordPtr ReadSnapshot(const Json& json, std::string_view bytes) {
    auto record = std::make_shared<SnapshotRecord>();
    record->id = json["snapshot-id"].Int();
    record->parent_id = json["parent-snapshot-id"].OptionalInt();
    if (record->parent_id == -1) record->parent_id.reset();
    record->sequence_number = json["sequence-number"].OptionalInt().value_or(0);
    record->timestamp = CounterOf(json["timestamp-ms"], kMaxTimestamp);
    if (const Json schema_id = json["schema-id"]) record->schema_id = schema_id.Int32();
    if (const Json list = json["manifest-list"]; list || !json["manifests"]) {
      record->manifest_list = list.String();
      if (record->manifest_list.empty()) list.Reject("a path");
    } else {
      for (const Json& manifest : json["manifests"].Items()) record->manifests.emplace_back(manifest.String());
    }
    if (const Json summary = json["summary"]; summary && !summary.IsObject()) summary.Reject("an object");
    record->json = bytes;
    return record;
  }

  std::string_view path_;
  JsonParser parser_;
  Json root_;
  std::string_view snapshots_json_ = "null";
  std::map<std::string, std::string_view> unread_;
  MetadataFile file_;
};

}  // namespace

MetadataFile ParseMetadataFile(std::string_view bytes, std::string_view path, const MetadataFile* earlier) {
  if (!bytes.starts_with(kGzipMagic)) return MetadataParser(bytes, path).Parse(earlier);
  const std::string text = Decompress(Codec::kGzip, bytes, path);
  return MetadataParser(text, path).Parse(earlier);
}

}  // namespace lakebed::iceberg
