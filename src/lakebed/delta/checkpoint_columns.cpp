#include "lakebed/delta/checkpoint_columns.hpp"

#include <algorithm>
#include <utility>

#include "duckdb/common/vector/flat_vector.hpp"
#include "duckdb/common/vector/list_vector.hpp"
#include "duckdb/common/vector/map_vector.hpp"
#include "duckdb/common/vector/struct_vector.hpp"
#include "lakebed/delta/values.hpp"
#include "lakebed/model/sql_values.hpp"

namespace lakebed::delta {
namespace {

using duckdb::FlatVector;
using duckdb::string_t;
using duckdb::Vector;

const std::string& MemberName(const Vector& parent, size_t index) {
  return duckdb::StructType::GetChildName(parent.GetType(), index).GetIdentifierName();
}

// Calls `use(action, value)` for each action whose row is not NULL.
template <typename T, typename Use>
void ForEachValue(Vector& vector, const std::vector<size_t>& rows, std::vector<FileAction>& actions, const Use& use) {
  const auto values = vector.Values<T>();
  for (size_t i = 0; i < rows.size(); ++i) {
    if (const auto entry = values[rows[i]]; entry.IsValid()) use(actions[i], entry.GetValue());
  }
}

// `value_of` gives an optional.
template <typename T, typename ValueOf>
void FillValues(Vector& vector, std::span<const FileAction> actions, const ValueOf& value_of) {
  T* const data = FlatVector::GetDataMutable<T>(vector);
  for (size_t row = 0; row < actions.size(); ++row) {
    if (const auto value = value_of(actions[row])) {
      data[row] = static_cast<T>(*value);
    } else {
      FlatVector::SetNull(vector, row, true);
    }
  }
}

std::optional<string_t> UnlessEmpty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(string_t(text.data(), text.size()));
}

void FillMaps(Vector& maps, std::span<const FileAction> actions, std::string_view FileAction::* source,
              bool empty_is_null) {
  std::vector<PackedEntry> entries;
  FillValues<duckdb::list_entry_t>(maps, actions, [&](const FileAction& action) {
    const size_t first = entries.size();
    for (std::string_view rest = action.*source; !rest.empty();) entries.push_back(TakeEntry(rest));
    const bool is_null = first == entries.size() && (empty_is_null || (action.removes && !action.complete));
    return is_null ? std::nullopt : std::optional(duckdb::list_entry_t(first, entries.size() - first));
  });
  duckdb::ListVector::Reserve(maps, entries.size());
  duckdb::ListVector::SetListSize(maps, entries.size());
  Vector& values = duckdb::MapVector::GetValues(maps);
  string_t* const key_data = FlatVector::GetDataMutable<string_t>(duckdb::MapVector::GetKeys(maps));
  string_t* const value_data = FlatVector::GetDataMutable<string_t>(values);
  for (size_t i = 0; i < entries.size(); ++i) {
    key_data[i] = string_t(entries[i].key.data(), entries[i].key.size());
    if (entries[i].value) {
      value_data[i] = string_t(entries[i].value->data(), entries[i].value->size());
    } else {
      FlatVector::SetNull(values, i, true);
    }
  }
}

void FillVectors(Vector& descriptors, std::span<const FileAction> actions) {
  auto& members = duckdb::StructVector::GetEntries(descriptors);
  FillValues<string_t>(members[0], actions, [](const FileAction& a) { return UnlessEmpty(a.vector.storage_type); });
  FillValues<string_t>(members[1], actions, [](const FileAction& a) { return UnlessEmpty(a.vector.location); });
  FillValues<int32_t>(members[2], actions, [](const FileAction& a) { return a.vector.offset; });
  FillValues<int32_t>(members[3], actions, [](const FileAction& a) { return std::optional(a.vector.size); });
  FillValues<int64_t>(members[4], actions, [](const FileAction& a) { return std::optional(a.vector.cardinality); });
  for (size_t row = 0; row < actions.size(); ++row) {
    if (!actions[row].vector) FlatVector::SetNull(descriptors, row, true);
  }
}

void FillMember(std::string_view name, Vector& member, std::span<const FileAction> actions) {
  using Action = const FileAction&;
  if (name == "path") {
    FillValues<string_t>(member, actions, [](Action a) { return UnlessEmpty(a.uri); });
  } else if (name == "partitionValues") {
    FillMaps(member, actions, &FileAction::partition_values, false);
  } else if (name == "size") {
    FillValues<int64_t>(member, actions,
                        [](Action a) { return a.complete || !a.removes ? std::optional(a.size) : std::nullopt; });
  } else if (name == "modificationTime" || name == "deletionTimestamp") {
    FillValues<int64_t>(member, actions, [](Action a) { return std::optional(a.time); });
  } else if (name == "dataChange") {
    FillValues<bool>(member, actions, [](Action) { return std::optional(false); });
  } else if (name == "extendedFileMetadata") {
    FillValues<bool>(member, actions, [](Action a) { return std::optional(a.complete); });
  } else if (name == "stats") {
    FillValues<string_t>(member, actions, [](Action a) { return UnlessEmpty(a.stats); });
  } else if (name == "tags") {
    FillMaps(member, actions, &FileAction::tags, true);
  } else if (name == "deletionVector") {
    FillVectors(member, actions);
  } else if (name == "baseRowId") {
    FillValues<int64_t>(member, actions, [](Action a) { return a.base_row_id; });
  } else if (name == "defaultRowCommitVersion") {
    FillValues<int64_t>(member, actions, [](Action a) { return a.row_version; });
  } else {
    FillValues<string_t>(member, actions, [](Action a) { return UnlessEmpty(a.clustering_provider); });
  }
}

}  // namespace

std::vector<Field> StateColumns(bool v2) {
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType number = LogicalType::BIGINT;
  const LogicalType texts = LogicalType::LIST(text);
  std::vector<Field> columns;
  const auto add = [&](const char* name, duckdb::child_list_t<LogicalType> members) {
    columns.push_back(Field::Of(name, LogicalType::STRUCT(std::move(members))));
  };
  add("protocol", {{"minReaderVersion", LogicalType::INTEGER},
                   {"minWriterVersion", LogicalType::INTEGER},
                   {"readerFeatures", texts},
                   {"writerFeatures", texts}});
  add("metaData", {{"id", text},
                   {"name", text},
                   {"description", text},
                   {"format", LogicalType::STRUCT({{"provider", text}, {"options", TextMap()}})},
                   {"schemaString", text},
                   {"partitionColumns", texts},
                   {"configuration", TextMap()},
                   {"createdTime", number}});
  add("txn", {{"appId", text}, {"version", number}, {"lastUpdated", number}});
  add("domainMetadata", {{"domain", text}, {"configuration", text}, {"removed", LogicalType::BOOLEAN}});
  if (v2) {
    add("checkpointMetadata", {{"version", number}, {"tags", TextMap()}});
    add("sidecar", {{"path", text}, {"sizeInBytes", number}, {"modificationTime", number}, {"tags", TextMap()}});
  }
  return columns;
}

Field FileColumn(bool removes) {
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType number = LogicalType::BIGINT;
  const LogicalType descriptor = LogicalType::STRUCT({{"storageType", text},
                                                      {"pathOrInlineDv", text},
                                                      {"offset", LogicalType::INTEGER},
                                                      {"sizeInBytes", LogicalType::INTEGER},
                                                      {"cardinality", number}});
  duckdb::child_list_t<LogicalType> members = {{"path", text},
                                               {"partitionValues", TextMap()},
                                               {"size", number},
                                               {removes ? "deletionTimestamp" : "modificationTime", number},
                                               {"dataChange", LogicalType::BOOLEAN},
                                               {"deletionVector", descriptor},
                                               {"baseRowId", number},
                                               {"defaultRowCommitVersion", number}};
  if (removes) {
    members.emplace_back("extendedFileMetadata", LogicalType::BOOLEAN);
  } else {
    members.insert(members.end(), {{"stats", text}, {"tags", TextMap()}, {"clusteringProvider", text}});
  }
  return Field::Of(removes ? "remove" : "add", LogicalType::STRUCT(std::move(members)));
}

std::string StateLines(duckdb::DataChunk& chunk, const std::vector<Field>& columns) {
  JsonWriter json;
  for (size_t column = 0; column < columns.size(); ++column) {
    const auto validity = chunk.data[column].Validity();
    for (size_t row = 0, rows = chunk.size(); row < rows; ++row) {
      if (!validity.IsValid(row)) continue;
      const Value action = chunk.GetValue(column, row);
      // Some writers store an absent action as a struct of NULLs.
      if (duckdb::StructValue::GetChildren(action)[0].IsNull()) continue;
      WriteValue(json.BeginObject().Key(columns[column].name), action);
      json.EndObject().EndLine();
    }
  }
  return json.Take();
}

std::span<const FileAction> FileColumnReader::Read(Vector& column, size_t rows, bool removes, Version version) {
  actions_.clear();
  rows_.clear();
  if (column.GetVectorType() != duckdb::VectorType::FLAT_VECTOR) column.Flatten();
  auto& members = duckdb::StructVector::GetEntries(column);
  const auto paths = members[0].Values<string_t>();
  for (size_t row = 0; row < rows; ++row) {
    if (FlatVector::IsNull(column, row) || !paths[row].IsValid()) continue;
    rows_.push_back(row);
    actions_.push_back(
        {.removes = removes, .complete = !removes, .version = version, .uri = ViewOf(paths[row].GetValue())});
  }
  for (size_t i = 1; i < members.size() && !rows_.empty(); ++i) ReadMember(MemberName(column, i), members[i]);
  return actions_;
}

void FileColumnReader::ReadMember(std::string_view name, Vector& member) {
  const auto read_number = [&](auto target) {
    ForEachValue<int64_t>(member, rows_, actions_,
                          [&](FileAction& action, int64_t number) { action.*target = number; });
  };
  const auto read_text = [&](std::string_view FileAction::* target) {
    ForEachValue<string_t>(member, rows_, actions_,
                           [&](FileAction& action, const string_t& text) { action.*target = ViewOf(text); });
  };
  if (name == "partitionValues") {
    ReadMaps(member, &FileAction::partition_values, partition_values_);
  } else if (name == "size") {
    read_number(&FileAction::size);
  } else if (name == "modificationTime" || name == "deletionTimestamp") {
    read_number(&FileAction::time);
  } else if (name == "extendedFileMetadata") {
    ForEachValue<bool>(member, rows_, actions_, [](FileAction& action, bool flag) { action.complete = flag; });
  } else if (name == "stats") {
    read_text(&FileAction::stats);
  } else if (name == "stats_parsed") {
    ReadParsedStats(member);
  } else if (name == "tags") {
    ReadMaps(member, &FileAction::tags, tags_);
  } else if (name == "deletionVector") {
    ReadVectors(member);
  } else if (name == "baseRowId") {
    read_number(&FileAction::base_row_id);
  } else if (name == "defaultRowCommitVersion") {
    read_number(&FileAction::row_version);
  } else if (name == "clusteringProvider") {
    read_text(&FileAction::clustering_provider);
  }
}

void FileColumnReader::ReadVectors(Vector& descriptors) {
  const auto validity = descriptors.Validity();
  if (std::ranges::none_of(rows_, [&](size_t row) { return validity.IsValid(row); })) return;
  descriptors.Flatten();
  auto& members = duckdb::StructVector::GetEntries(descriptors);
  using Action = FileAction&;
  using Text = const string_t&;
  ForEachValue<string_t>(members[0], rows_, actions_,
                         [](Action a, Text text) { a.vector.storage_type = ViewOf(text); });
  ForEachValue<string_t>(members[1], rows_, actions_, [](Action a, Text text) { a.vector.location = ViewOf(text); });
  ForEachValue<int32_t>(members[2], rows_, actions_, [](Action a, int32_t number) { a.vector.offset = number; });
  ForEachValue<int32_t>(members[3], rows_, actions_, [](Action a, int32_t number) { a.vector.size = number; });
  ForEachValue<int64_t>(members[4], rows_, actions_, [](Action a, int64_t number) { a.vector.cardinality = number; });
}

void FileColumnReader::ReadMaps(Vector& maps, std::string_view FileAction::* target, std::string& packed) {
  if (maps.GetVectorType() != duckdb::VectorType::FLAT_VECTOR) maps.Flatten();
  if (duckdb::ListVector::GetListSize(maps) == 0) return;
  duckdb::ListVector::GetChildMutable(maps).Flatten();
  const auto keys = duckdb::MapVector::GetKeys(maps).Values<string_t>();
  const auto values = duckdb::MapVector::GetValues(maps).Values<string_t>();
  const auto lists = maps.Values<duckdb::list_entry_t>();
  packed.clear();
  std::vector<size_t> ends;
  for (const size_t row : rows_) {
    const duckdb::list_entry_t list = lists[row].IsValid() ? lists[row].GetValue() : duckdb::list_entry_t(0, 0);
    for (size_t i = list.offset; i < list.offset + list.length; ++i) {
      if (!keys[i].IsValid()) continue;
      const auto value = values[i].IsValid() ? std::optional(ViewOf(values[i].GetValue())) : std::nullopt;
      PackEntry({ViewOf(keys[i].GetValue()), value}, packed);
    }
    ends.push_back(packed.size());
  }
  for (size_t i = 0, start = 0; i < ends.size(); start = ends[i++]) {
    actions_[i].*target = std::string_view(packed).substr(start, ends[i] - start);
  }
}

void FileColumnReader::ReadParsedStats(Vector& stats) {
  stats_.assign(rows_.size(), "");
  for (size_t i = 0; i < rows_.size(); ++i) {
    const Value parsed = actions_[i].stats.empty() ? stats.GetValue(rows_[i]) : Value();
    if (parsed.IsNull()) continue;
    JsonWriter json;
    WriteValue(json, parsed);
    actions_[i].stats = stats_[i] = json.Take();
  }
}

void WriteFileColumn(std::span<const FileAction> actions, Vector& column) {
  auto& members = duckdb::StructVector::GetEntries(column);
  for (size_t i = 0; i < members.size(); ++i) FillMember(MemberName(column, i), members[i], actions);
}

}  // namespace lakebed::delta
