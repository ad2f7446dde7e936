#include "lakebed/catalog/names.hpp"

#include <algorithm>

#include "duckdb/common/string_util.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

// File systems allow 255 bytes, and some catalogs add a suffix.
constexpr size_t kMaxNameBytes = 200;

}  // namespace

bool SameName(std::string_view left, std::string_view right) {
  return duckdb::StringUtil::CIEquals(left.data(), left.size(), right.data(), right.size());
}

bool SameName(const TableName& left, const TableName& right) {
  return SameName(left.schema, right.schema) && SameName(left.table, right.table);
}

std::optional<std::string> MatchName(const std::vector<std::string>& names, const std::string& name) {
  auto match = std::ranges::find(names, name);
  if (match == names.end()) {
    match = std::ranges::find_if(names, [&](const std::string& other) { return SameName(other, name); });
  }
  return match == names.end() ? std::nullopt : std::optional(*match);
}

bool IsFolderName(std::string_view name) {
  return !name.empty() && name.size() <= kMaxNameBytes && name != "." && name != ".." && !SameName(name, kOwnFolder) &&
         std::ranges::none_of(name, [](unsigned char byte) { return byte == '/' || byte < ' '; });
}

void RequireFolderName(std::string_view name, std::string_view what) {
  if (!IsFolderName(name)) {
    throw Error(ErrorKind::kInvalidInput, "\"", name.substr(0, name.find('\0')), "\" cannot name a ", what,
                ", because it also names a folder. Choose a name of at most ", kMaxNameBytes,
                " bytes, without slashes or control characters, other than \".\", \"..\" and \"", kOwnFolder, "\".");
  }
}

Error NoSuchSchema(const std::string& schema) {
  return Error(ErrorKind::kNotFound, "Schema ", schema, " does not exist. Create it with CREATE SCHEMA.");
}

Error SchemaExists(const std::string& schema) {
  return Error(ErrorKind::kAlreadyExists, "Schema ", schema, " already exists.");
}

Error SchemaNotEmpty(const std::string& schema) {
  return Error(ErrorKind::kInvalidInput, "Schema ", schema, " is not empty. Drop its tables first, or add CASCADE.");
}

Error DefaultSchemaStays() {
  return Error(ErrorKind::kInvalidInput, "Schema default cannot be dropped. Drop its tables instead.");
}

Error NoSuchTable(const TableName& name) {
  return Error(ErrorKind::kNotFound, "Table ", name.ToString(), " does not exist.");
}

Error TableExists(const TableName& name) {
  return Error(ErrorKind::kAlreadyExists, "Table ", name.ToString(), " already exists.");
}

Error NothingToUndrop(const TableName& name) {
  return Error(ErrorKind::kNotFound, "There is no dropped table ", name.ToString(),
               " to take back. UNDROP works for seven days after a DROP TABLE without PURGE.");
}

Error UndropNameTaken(const TableName& name) {
  return Error(ErrorKind::kAlreadyExists, "Table ", name.ToString(),
               " already exists. To take back a dropped one, first rename this one, or drop it with PURGE.");
}

Error PurgeForbidden(const TableName& name) {
  return Error(
      ErrorKind::kInvalidInput, "Table ", name.ToString(),
      " has gc.enabled=false, which forbids deleting its files. Drop it without PURGE, or unset the property.");
}

Error ReplyWasLost() {
  return Error(ErrorKind::kCommitUnknown,
               "The catalog did not say whether it made the change. Check that before you run the statement again.");
}

Error CatalogIsReadOnly(const std::string& catalog) {
  return Error(ErrorKind::kInvalidInput, "Catalog ", catalog, " is attached read-only. Attach it without READ_ONLY.");
}

}  // namespace lakebed
