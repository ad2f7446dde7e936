#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "duckdb/main/connection.hpp"
#include "duckdb/main/database.hpp"
#include "lakebed/cli/printer.hpp"

namespace lakebed::cli {

// The options that every form of the command takes.
struct Options {
  std::string warehouse = "warehouse";
  bool warehouse_given = false;
  bool read_only = false;
  OutputFormat format = OutputFormat::kBox;
};

// An in-memory DuckDB with the warehouse attached as `lake`. Every method throws the first error, Ctrl-C included.
class Session {
 public:
  explicit Session(const Options& options);

  // Runs the statements in turn and prints their results. Returns how many rows the last one gave.
  int64_t Run(const std::string& script);
  // Runs one query and hands its result to `printer`.
  void Run(const std::string& query, Printer& printer);
  // Runs one statement with a small result, and prints nothing.
  std::vector<std::vector<duckdb::Value>> Rows(const std::string& statement);

  OutputFormat format() const { return format_; }
  void set_format(OutputFormat format) { format_ = format; }
  duckdb::Connection& connection() { return connection_; }

 private:
  OutputFormat format_;
  duckdb::DuckDB database_;
  duckdb::Connection connection_;
};

}  // namespace lakebed::cli
