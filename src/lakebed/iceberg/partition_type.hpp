#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lakebed/iceberg/avro_coding.hpp"
#include "lakebed/model/partition.hpp"

namespace lakebed::iceberg {

// A spec with the types of its values, and their encoding in manifests.
struct PartitionType {
  PartitionSpec spec;
  // One for each field of the spec. Values of an unknown transform or source are their encoded bytes, as BLOBs.
  std::vector<Field> fields;

  // Throws kCorrupt with `path`, the manifest's.
  std::vector<Value> Decode(const AvroSlice& record, std::string_view path) const;
  void Encode(const std::vector<Value>& partition, AvroEncoder& encoder) const;
  // The `fields` array of the Avro record that `Encode` writes.
  std::string AvroFieldsJson() const;

  // Equal for equal partitions of one spec, also where a source column was promoted in between.
  std::string Key(const std::vector<Value>& partition) const;
  // Whether all rows fall into one partition.
  bool IsUnpartitioned() const;
  // False when a transform or a source is unknown. The second throws kUnsupported then.
  bool IsWritable() const;
  void CheckWritable() const;
};

// The source's field is null when no schema has it.
Field PartitionValueField(const PartitionField& field, const Field* source);

}  // namespace lakebed::iceberg
