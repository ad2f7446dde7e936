#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lakebed/model/json.hpp"
#include "lakebed/model/metadata.hpp"

// Schemas, partition specs and name mappings as table metadata stores them. Parsing throws kCorrupt.
namespace lakebed::iceberg {

inline constexpr FieldId kFirstPartitionFieldId = 1000;
// The key in `Field::format_data` of a type that Lakebed reads but cannot write. Its value is the type's name.
inline constexpr const char* kReadOnlyType = "type";
// Likewise the name of a field that is shown under another, because a sibling's differs from it only in case.
inline constexpr const char* kStoredName = "name";

Schema ParseSchema(std::string_view json, std::string_view path);
std::string SchemaJson(const Schema& schema, int32_t schema_id);

// Fills in the schema's `mapped_names` from the table's properties.
void ApplyNameMapping(TableMetadata& metadata, std::string_view path);

PartitionSpec ParseSpec(int32_t spec_id, const Json& fields);
std::string SpecFieldsJson(const PartitionSpec& spec);
std::string SpecJson(const PartitionSpec& spec);

}  // namespace lakebed::iceberg
