#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "duckdb/common/types/data_chunk.hpp"
#include "duckdb/main/client_context.hpp"

namespace lakebed::cli {

enum class OutputFormat : uint8_t { kBox, kCsv, kJson };

// Takes one result as it arrives.
class Printer {
 public:
  virtual ~Printer() = default;

  virtual void Begin(const duckdb::vector<std::string>& names, const duckdb::vector<duckdb::LogicalType>& types) = 0;
  virtual void Append(duckdb::DataChunk& rows) = 0;
  // Not called when the statement fails.
  virtual void End() = 0;
};

// Writes to standard output. Memory does not grow with the result.
std::unique_ptr<Printer> MakePrinter(OutputFormat format, duckdb::ClientContext& context);

// The rows as DuckDB words them, in the connection's time zone.
std::vector<duckdb::Vector> ColumnsAsText(duckdb::ClientContext& context, duckdb::DataChunk& rows);

}  // namespace lakebed::cli
