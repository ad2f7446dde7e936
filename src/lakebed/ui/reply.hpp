#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lakebed/model/json.hpp"
#include "lakebed/ui/database.hpp"

namespace lakebed::ui {

// The answer to one request: a JSON object. Every value of a result is text or null, because JavaScript's numbers
// would round a snapshot id.
class Reply {
 public:
  // If the request names a table, throws unless that is a Delta or Iceberg table of the warehouse.
  Reply(Database& database, const Request& request);

  // The format of that table.
  const std::string& format() const { return format_; }
  Result Run(const std::string& sql) { return queries_.Run(request_, sql); }
  std::shared_ptr<Queries> Keep(const std::string& sql) { return database_.Keep(request_, sql); }

  void AddText(std::string_view name, std::string_view text) { json_.Key(name).String(text); }
  // A list of objects.
  void AddRecords(std::string_view name, const Result& result);
  // The user's rows, as `columns`, `rows` and `page_rows`. A long value is cut to its `start`, and has a `hash`.
  void AddGrid(const Result& result);

  std::string Finish() { return json_.EndObject().Take(); }

 private:
  Database& database_;
  const Request& request_;
  Queries queries_;
  std::string format_;
  JsonWriter json_;
};

}  // namespace lakebed::ui
