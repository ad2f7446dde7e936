#include "lakebed/ui/reply.hpp"

#include <functional>

#include "lakebed/model/error.hpp"

namespace lakebed::ui {
namespace {

constexpr size_t kLongestCell = 2000;

void WriteText(JsonWriter& json, const duckdb::Value& value) {
  if (value.IsNull()) {
    json.Null();
  } else {
    json.String(duckdb::StringValue::Get(value));
  }
}

void WriteCell(JsonWriter& json, const duckdb::Value& value) {
  if (value.IsNull() || duckdb::StringValue::Get(value).size() <= kLongestCell) return WriteText(json, value);
  const std::string_view text = duckdb::StringValue::Get(value);
  size_t length = kLongestCell;
  while ((text[length] & 0xC0) == 0x80) --length;  // Back to the start of a character.
  json.BeginObject().Key("start").String(text.substr(0, length));
  json.Key("hash").String(Concat(std::hash<std::string_view>()(text))).EndObject();
}

}  // namespace

Reply::Reply(Database& database, const Request& request)
    : database_(database), request_(request), queries_(database.instance()) {
  // In a FROM clause, DuckDB would take a name that is no table for a file.
  if (request.Has("table")) format_ = Run("SELECT format FROM (DESCRIBE DETAIL " + request.Table() + ")").Only();
  json_.BeginObject();
}

void Reply::AddRecords(std::string_view name, const Result& result) {
  json_.Key(name).BeginArray();
  for (const auto& row : result.rows) {
    json_.BeginObject();
    for (size_t column = 0; column < row.size(); ++column) WriteText(json_.Key(result.names[column]), row[column]);
    json_.EndObject();
  }
  json_.EndArray();
}

void Reply::AddGrid(const Result& result) {
  json_.Key("page_rows").Int(kPageRows).Key("columns").BeginArray();
  for (size_t column = 0; column < result.names.size(); ++column) {
    json_.StringMap({{"name", result.names[column]}, {"type", result.types[column]}});
  }
  json_.EndArray().Key("rows").BeginArray();
  for (const auto& row : result.rows) {
    json_.BeginArray();
    for (const duckdb::Value& value : row) WriteCell(json_, value);
    json_.EndArray();
  }
  json_.EndArray();
}

}  // namespace lakebed::ui
