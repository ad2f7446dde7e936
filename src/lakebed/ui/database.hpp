#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "duckdb/main/connection.hpp"
#include "lakebed/ui/request.hpp"

namespace lakebed::ui {

// A query's result as DuckDB words it.
struct Result {
  std::vector<std::string> names;
  std::vector<std::string> types;
  // VARCHAR or NULL.
  std::vector<std::vector<duckdb::Value>> rows;

  // The first value of the first row.
  std::string Only() const { return rows.at(0).at(0).ToString(); }
};

// A connection that requests take turns on.
class Queries {
 public:
  explicit Queries(duckdb::DatabaseInstance& database) : connection_(database) {}

  // For small results. Stops when the request is abandoned, and throws what the query throws.
  Result Run(const Request& request, const std::string& sql);
  // Stores the query's result as the temporary table `kept`, unless that was done before.
  void KeepOnce(const Request& request, const std::string& sql);

 private:
  std::recursive_timed_mutex mutex_;
  duckdb::Connection connection_;
  bool has_kept_ = false;
};

// Keeps the last few large results, so that turning a page or changing a filter does not compute one again.
class Database {
 public:
  explicit Database(duckdb::DatabaseInstance& instance) : instance_(instance) {}

  duckdb::DatabaseInstance& instance() const { return instance_; }
  // A connection whose table `kept` holds the query's result, in order. The request's `state` tells the table's states
  // apart, so that a view stays as it is while the table is being written.
  std::shared_ptr<Queries> Keep(const Request& request, const std::string& sql);

 private:
  duckdb::DatabaseInstance& instance_;
  std::mutex mutex_;
  // The last used first.
  std::list<std::pair<std::string, std::shared_ptr<Queries>>> kept_;
};

}  // namespace lakebed::ui
