// DESCRIBE HISTORY. A history can be long, so its columns are filled a batch of commits at a time.

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "duckdb/common/vector/constant_vector.hpp"
#include "duckdb/common/vector/vector_writer.hpp"
#include "lakebed/sql/history/commit_stream.hpp"
#include "lakebed/sql/history/history.hpp"

namespace lakebed::sql {
namespace {

using duckdb::string_t;

struct HistoryColumn {
  ResultColumn column;
  std::function<void(Commits, duckdb::Vector&)> fill;
};

// `value_of` gives a `Stored`, or an optional one.
template <typename Stored, typename ValueOf>
HistoryColumn ScalarColumn(const char* name, const LogicalType& type, ValueOf value_of) {
  return {{name, type}, [value_of](Commits commits, duckdb::Vector& column) {
            auto writer = duckdb::FlatVector::Writer<Stored>(column, commits.size());
            for (const CommitRecord& commit : commits) {
              const std::optional<Stored> value = std::invoke(value_of, commit);
              value ? static_cast<void>(writer.WriteValue(*value)) : writer.WriteNull();
            }
          }};
}

template <typename Owner>
const std::string& TextOf(const CommitRecord& commit, std::string Owner::* member) {
  if constexpr (std::is_same_v<Owner, Operation>) {
    return commit.operation.*member;
  } else {
    return commit.*member;
  }
}

template <typename Owner>
HistoryColumn TextColumn(const char* name, std::string Owner::* member) {
  return ScalarColumn<string_t>(name, LogicalType::VARCHAR, [member](const CommitRecord& commit) {
    const std::string& text = TextOf(commit, member);
    return text.empty() ? std::nullopt : std::optional(string_t(text));
  });
}

std::string_view EntryText(const std::string& text) { return text; }
std::string EntryText(int64_t count) { return std::to_string(count); }

template <typename Map>
HistoryColumn MapColumn(const char* name, Map Operation::* member) {
  using Entries = duckdb::VectorListType<duckdb::VectorStructType<string_t, string_t>>;
  return {{name, TextMap()}, [member](Commits commits, duckdb::Vector& column) {
            auto writer = duckdb::FlatVector::Writer<Entries>(column, commits.size());
            for (const CommitRecord& commit : commits) {
              const Map& entries = commit.operation.*member;
              auto entry = entries.begin();
              for (auto& entry_writer : writer.WriteList(entries.size())) {
                entry_writer.WriteValue([&](auto& key, auto& value) {
                  key.WriteValue(string_t(entry->first));
                  const auto text = EntryText(entry->second);
                  value.WriteValue(string_t(text.data(), text.size()));
                });
                ++entry;
              }
            }
          }};
}

// Spark has these, and only Databricks fills them.
HistoryColumn NullColumn(const char* name, const LogicalType& type) {
  return {{name, type}, [](Commits commits, duckdb::Vector& column) {
            duckdb::ConstantVector::SetNull(column, duckdb::count_t(commits.size()));
          }};
}

LogicalType StructOfTexts(std::initializer_list<const char*> names) {
  duckdb::child_list_t<LogicalType> members;
  for (const char* name : names) members.emplace_back(name, LogicalType::VARCHAR);
  return LogicalType::STRUCT(std::move(members));
}

std::vector<HistoryColumn> HistoryColumns() {
  const auto time_of = [](const CommitRecord& commit) { return ToTimestamp(commit.timestamp); };
  return {ScalarColumn<int64_t>("version", LogicalType::BIGINT, &CommitRecord::version),
          ScalarColumn<duckdb::timestamp_tz_t>("timestamp", LogicalType::TIMESTAMP_TZ, time_of),
          TextColumn("operation", &Operation::name),
          MapColumn("operationParameters", &Operation::parameters),
          ScalarColumn<int64_t>("numOutputRows", LogicalType::BIGINT, &CommitRecord::changed_rows),
          TextColumn("userName", &Operation::user),
          TextColumn("userId", &CommitRecord::user_id),
          NullColumn("job", StructOfTexts({"jobId", "jobName", "jobRunId", "runId", "jobOwnerId", "triggerType"})),
          NullColumn("notebook", StructOfTexts({"notebookId"})),
          NullColumn("clusterId", LogicalType::VARCHAR),
          ScalarColumn<int64_t>("readVersion", LogicalType::BIGINT, &CommitRecord::read_version),
          TextColumn("isolationLevel", &CommitRecord::isolation_level),
          ScalarColumn<bool>("isBlindAppend", LogicalType::BOOLEAN, &CommitRecord::blind),
          MapColumn("operationMetrics", &Operation::metrics),
          TextColumn("userMetadata", &Operation::message),
          TextColumn("engineInfo", &CommitRecord::engine)};
}

}  // namespace

void RegisterDescribeHistory(duckdb::ExtensionLoader& loader) {
  const std::vector<HistoryColumn> columns = HistoryColumns();
  const auto fill = [columns](Commits commits, duckdb::DataChunk& rows) {
    for (size_t i = 0; i < columns.size(); ++i) columns[i].fill(commits, rows.data[i]);
  };
  Command command{.name = "lakebed_describe_history", .parameters = {TableParameter(), {"limit", LogicalType::BIGINT}}};
  for (const HistoryColumn& each : columns) command.columns.push_back(each.column);
  command.stream = [fill](duckdb::ClientContext& context, const Arguments& arguments) {
    return StreamCommits(*OpenTable::Resolve(context, arguments.TableParts()), arguments.Integer("limit"), fill);
  };
  RegisterCommand(loader, std::move(command));
}

}  // namespace lakebed::sql
