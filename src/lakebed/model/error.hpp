#pragma once

#include <cstdint>
#include <sstream>
#include <string>

#include "duckdb/common/exception.hpp"

namespace lakebed {

enum class ErrorKind : uint8_t {
  kInvalidInput,     // The request makes no sense as written.
  kUnsupported,      // The table or the request needs something that Lakebed or the format lacks.
  kNotFound,         // No such table, schema or branch.
  kAlreadyExists,    // The table, schema or branch is there already.
  kSchema,           // Rows or a schema change do not fit the table's columns.
  kConstraint,       // Rows break NOT NULL, CHECK or another rule of the table.
  kVersionNotFound,  // The version or time cannot be read.
  kConflict,         // Another commit changed what this transaction read or wrote. Nothing was committed.
  kCommitUnknown,    // The commit may have landed, or may still land. Nothing it wrote may be deleted.
  kCorrupt,          // A table file is damaged or missing.
  kStorage,          // The store or catalog failed or refused.
};

// Joins the parts as a stream would print them.
template <typename... Parts>
std::string Concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

// The one exception type. DuckDB shows it as its closest exception class, with the kind as the extra field "lakebed".
// A message names the cause and what to do about it.
class Error : public duckdb::Exception {
 public:
  template <typename... Parts>
  explicit Error(ErrorKind kind, const Parts&... parts) : Error(Concat(parts...), kind) {}

  ErrorKind kind() const { return kind_; }
  const std::string& message() const { return message_; }

 private:
  Error(std::string message, ErrorKind kind);

  ErrorKind kind_;
  std::string message_;
};

// The text of any exception, without the JSON that DuckDB wraps around it.
std::string MessageOf(const std::exception& exception);

}  // namespace lakebed
