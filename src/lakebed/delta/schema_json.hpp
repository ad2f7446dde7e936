#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakebed/model/schema.hpp"

namespace lakebed::delta {

// Every struct member gets a physical name. Without column mapping (`mapped`) that is its name, and its id is made from
// its path, so that it is the same in every version. `source` names the file for errors.
std::vector<Field> ParseSchema(std::string_view text, bool mapped, std::string_view source);
std::string SchemaJson(const std::vector<Field>& fields, bool mapped);

// Delta's name for a type without children; nothing if it has none.
std::optional<std::string> TypeName(const LogicalType& type);

// Whether readers turn old files' values of `from` into `to`.
bool IsWidening(const LogicalType& from, const LogicalType& to);
// `member` is the closest struct member, and `path` leads from it through lists and maps.
void RecordWidening(Field& member, const std::string& path, const LogicalType& from, const LogicalType& to);
// To be called when `max_length` changes.
void ForgetLength(Field& member);
// Whether older files may hold the member as FLOAT.
bool WasFloat(const Field& member);

}  // namespace lakebed::delta
