#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "duckdb/common/types/vector.hpp"
#include "lakebed/model/schema.hpp"

namespace lakebed {

// Turns a column's value into a partition value, as Iceberg defines it. Delta only has `kIdentity`.
struct Transform {
  enum class Kind : uint8_t { kIdentity, kBucket, kTruncate, kYear, kMonth, kDay, kHour, kVoid, kUnknown };

  Kind kind = Kind::kIdentity;
  // The number of buckets, or the width to truncate to.
  int32_t parameter = 0;
  // The stored text of a `kUnknown` transform.
  std::string unknown_name;

  // Iceberg's spelling, such as `bucket[16]`.
  static Transform Parse(std::string_view text);
  std::string ToString() const;

  bool Accepts(const LogicalType& source) const;
  // DATE for `kDay`; INTEGER for buckets and the other times; otherwise the source's.
  LogicalType ResultType(const LogicalType& source) const;
  Value Apply(const Value& source) const;
  void Apply(duckdb::Vector& source, duckdb::idx_t count, duckdb::Vector& result) const;

  bool operator==(const Transform&) const = default;
};

struct PartitionField {
  FieldId source_id = kNewField;
  Transform transform;
  // `Format::Admit` gives a new partition field its id and, if it has none, its name.
  FieldId id = kNewField;
  std::string name;

  bool operator==(const PartitionField&) const = default;
};

struct PartitionSpec {
  int32_t id = 0;
  std::vector<PartitionField> fields;

  bool operator==(const PartitionSpec&) const = default;
};

}  // namespace lakebed
