#pragma once

#include <deque>
#include <orc/Vector.hh>
#include <span>
#include <vector>

#include "duckdb/common/types/data_chunk.hpp"
#include "lakebed/model/schema.hpp"

namespace lakebed {

// Fills a batch of the type that `OrcTypeOf` gave. The batch points into the chunk and into this object.
class OrcEncoder {
 public:
  // The chunk must be flat. Throws kUnsupported for a value that ORC would change.
  OrcEncoder(const Schema& schema, duckdb::DataChunk& rows, orc::ColumnVectorBatch& batch);

 private:
  // `parent` tells which rows of the enclosing struct are not NULL, and may be null.
  void Encode(const Field& field, duckdb::Vector& source, duckdb::idx_t count, const char* parent,
              orc::ColumnVectorBatch& target);
  void EncodeMembers(const std::vector<Field>& fields, std::span<duckdb::Vector> sources, duckdb::idx_t count,
                     const char* parent, std::span<orc::ColumnVectorBatch* const> targets);
  // Sets the offsets, and returns the lists' elements one after the other.
  duckdb::Vector& PackLists(duckdb::Vector& source, const orc::ColumnVectorBatch& lists, int64_t* offsets);

  std::deque<duckdb::Vector> packed_;
};

}  // namespace lakebed
