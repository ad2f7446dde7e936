#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "duckdb/main/extension/extension_loader.hpp"
#include "lakebed/sql/scan/scan.hpp"

namespace lakebed::sql {

// Says at which steps of a history each stored row came or went, so that one scan serves any number of commits and
// reads each file once.
class Ledger {
 public:
  void Add(uint32_t step, const DataFile& file, RowSet rows);

  // Ends the adding. Returns a query of `step` and the columns of `select`, with each row once for each of its steps.
  // The scan has the alias `alias`. The query can be bound for as long as `ledger` lives.
  static std::string Sql(const std::shared_ptr<Ledger>& ledger, Runtime& runtime, const std::string& table_name,
                         const TableMetadata& metadata, const std::string& select, const std::string& alias);

  // For each row of the scan, given by file number and position, the list of its steps.
  void FindSteps(const duckdb::Vector& files, const duckdb::Vector& positions, duckdb::Vector& result) const;

 private:
  struct Entry {
    uint32_t step;
    RowSet rows;
  };

  FileSet files_;
  std::unordered_map<std::string, std::vector<Entry>> entries_;
  std::shared_ptr<ScanSource> source_;
};

// Values that SQL looks up by step, of one type.
struct StepValues {
  LogicalType type;
  std::vector<Value> values;

  // An expression that gives the value at `step`. It can be bound for as long as `values` lives.
  static std::string Sql(const std::shared_ptr<StepValues>& values, const std::string& step);
};

void RegisterLedger(duckdb::ExtensionLoader& loader);

}  // namespace lakebed::sql
