#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "duckdb/common/column_index.hpp"
#include "duckdb/common/multi_file/multi_file_data.hpp"
#include "duckdb/common/types/vector.hpp"
#include "lakebed/model/schema.hpp"

namespace lakebed::parquet {

using StoredColumn = duckdb::MultiFileColumnDefinition;

// How to get a field's values from what one file stores.
struct Conversion {
  enum class Kind : uint8_t {
    kConstant,
    kSame,
    kRelabel,       // The same bits under another type.
    kCast,          // A widening.
    kText,          // Bytes that must be UTF-8.
    kStruct,        // Member by member.
    kOnlyMember,    // An old list layout whose struct of one member DuckDB has unwrapped.
    kList,          // Also a map, whose one child is the struct of key and value.
    kVariantBytes,  // A variant that the file does not mark as one.
  };

  Kind kind = Kind::kConstant;
  Value constant;
  // The stored column among its siblings, with the parts of it to decode.
  duckdb::ColumnIndex stored;
  std::vector<Conversion> children;

  // `source` is not looked at for a constant.
  void Apply(duckdb::ClientContext& context, duckdb::Vector& source, duckdb::idx_t count, duckdb::Vector& result) const;
};

// Finds a table's fields among the columns of one file.
class ColumnMatcher {
 public:
  // `partition_values` holds the value of each field that the file is partitioned by.
  ColumnMatcher(Matching matching, std::map<FieldId, Value> partition_values)
      : matching_(matching), partition_values_(std::move(partition_values)) {}

  // Struct members that `wanted` leaves out may read as NULL. Throws kCorrupt when the stored type does not fit.
  Conversion Match(const Field& field, const duckdb::ColumnIndex& wanted, std::span<const StoredColumn> columns) const;

 private:
  std::optional<size_t> Find(const Field& field, size_t likely, std::span<const StoredColumn> columns) const;
  Conversion MatchMember(const Field& field, const duckdb::ColumnIndex& wanted,
                         std::span<const StoredColumn> columns) const;
  Conversion Convert(const Field& field, const duckdb::ColumnIndex& wanted, const StoredColumn& column,
                     size_t position) const;

  Matching matching_;
  std::map<FieldId, Value> partition_values_;
};

}  // namespace lakebed::parquet
