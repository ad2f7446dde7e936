#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "duckdb/common/types/data_chunk.hpp"
#include "duckdb/function/create_sort_key.hpp"
#include "lakebed/model/partition.hpp"

namespace lakebed::sql {

// Computes the partition of rows. For one thread.
class Partitioner {
 public:
  // The chunks will start with the columns of `schema`. There is at least one field.
  Partitioner(const Schema& schema, const std::vector<PartitionField>& fields);

  // Keys and values are valid until the next call.
  void Compute(duckdb::DataChunk& rows);
  // Equal exactly for the rows of one partition.
  std::string_view KeyOf(duckdb::idx_t row) const;
  std::vector<Value> ValuesOf(duckdb::idx_t row) const;

 private:
  struct Source {
    // The column, then the member at each level of structs.
    std::vector<size_t> path;
    Transform transform;
  };

  std::vector<Source> sources_;
  duckdb::vector<duckdb::OrderModifiers> modifiers_;
  // The fields, then for each floating-point one whether it is -0.0, which a sort key does not tell from 0.0.
  duckdb::DataChunk values_;
  duckdb::DataChunk keys_;
};

}  // namespace lakebed::sql
