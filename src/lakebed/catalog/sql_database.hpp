#pragma once

#include <span>
#include <string>
#include <vector>

#include "lakebed/storage/storage.hpp"

namespace lakebed {

struct SqlStatement {
  // With `$1`, `$2` and so on.
  std::string text;
  std::vector<std::string> parameters;
};

// A connection to the database that holds a SQL catalog. It reconnects by itself, also after a fork. Failures throw
// kStorage. Safe to share between threads.
class SqlDatabase {
 public:
  virtual ~SqlDatabase() = default;

  // The first column of each row, with NULL as empty text.
  virtual std::vector<std::string> Query(const SqlStatement& statement) = 0;
  // Empty when there is no such table. Creates nothing, not even the database.
  virtual std::vector<std::string> ColumnsOf(const std::string& table) = 0;
  // Runs a statement that may create the database.
  virtual void Define(const std::string& statement) = 0;
  // Runs the statements as one transaction, which is lost unless each changes a row. If it throws, nothing changed.
  virtual Outcome Change(std::span<const SqlStatement> statements) = 0;
};

}  // namespace lakebed
