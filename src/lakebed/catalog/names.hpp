#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakebed/catalog/catalog.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed {

// Whether two names are equal but for their case.
bool SameName(std::string_view left, std::string_view right);
bool SameName(const TableName& left, const TableName& right);
// The name as `names` spells it, preferring an exact match.
std::optional<std::string> MatchName(const std::vector<std::string>& names, const std::string& name);

// Whether the name stays one step of a path, on a disk and in a URL, and is not Lakebed's own.
bool IsFolderName(std::string_view name);
// Throws unless it is. `what` is "table" or "schema".
void RequireFolderName(std::string_view name, std::string_view what);

// What every catalog says.
Error NoSuchSchema(const std::string& schema);
Error SchemaExists(const std::string& schema);
Error SchemaNotEmpty(const std::string& schema);
Error DefaultSchemaStays();
Error NoSuchTable(const TableName& name);
Error TableExists(const TableName& name);
Error NothingToUndrop(const TableName& name);
Error UndropNameTaken(const TableName& name);
Error PurgeForbidden(const TableName& name);
Error CatalogIsReadOnly(const std::string& catalog);
Error ReplyWasLost();

}  // namespace lakebed
