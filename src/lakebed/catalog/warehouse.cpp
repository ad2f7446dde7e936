#include "lakebed/catalog/warehouse.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "lakebed/catalog/files.hpp"
#include "lakebed/catalog/formats.hpp"
#include "lakebed/catalog/names.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

// An empty schema needs a file to exist on an object store, and a dropped one may still hold dropped tables' files.
constexpr std::string_view kCreatedMark = "schema";
constexpr std::string_view kDroppedMark = "schema-dropped";
constexpr std::string_view kPointerFolder = "tables";
constexpr std::string_view kPointerSuffix = ".json";

}  // namespace

Warehouse::Warehouse(Runtime& runtime, std::string root)
    : runtime_(runtime), storage_(runtime.storage()), root_(std::move(root)) {}

std::string Warehouse::SchemaFolder(const std::string& schema) const { return JoinPath(root_, schema); }

std::string Warehouse::TableFolder(const TableName& name) const {
  return JoinPath(SchemaFolder(name.schema), name.table);
}

std::string Warehouse::OwnPath(const std::string& schema, std::string_view name) const {
  return JoinPath(JoinPath(SchemaFolder(schema), kOwnFolder), name);
}

std::string Warehouse::PointerPath(const TableName& name) const {
  return JoinPath(OwnPath(name.schema, kPointerFolder), Concat(name.table, kPointerSuffix));
}

bool Warehouse::IsLive(const std::string& schema) const {
  return !storage_.Stat(OwnPath(schema, kDroppedMark)) || storage_.Stat(OwnPath(schema, kCreatedMark)) ||
         !Tables(schema).empty();
}

std::vector<std::string> Warehouse::Schemas() const {
  std::vector<std::string> schemas = FoldersIn(storage_, root_);
  std::erase_if(schemas,
                [&](const std::string& schema) { return SameName(schema, kDefaultSchema) || !IsLive(schema); });
  std::ranges::sort(schemas);
  schemas.insert(schemas.begin(), kDefaultSchema);
  return schemas;
}

std::optional<std::string> Warehouse::FindSchema(const std::string& schema) const {
  if (SameName(schema, kDefaultSchema)) {
    return kDefaultSchema;
  }
  if (!IsFolderName(schema)) {
    return std::nullopt;
  }
  if (storage_.Stat(OwnPath(schema, kCreatedMark))) {
    return schema;
  }
  std::vector<std::string> folders = FoldersIn(storage_, root_);
  std::erase_if(folders, [&](const std::string& folder) { return !SameName(folder, schema) || !IsLive(folder); });
  return MatchName(folders, schema);
}

std::string Warehouse::SpellSchema(const std::string& schema) const {
  const std::optional<std::string> live = FindSchema(schema);
  return live ? *live : MatchName(FoldersIn(storage_, root_), schema).value_or(schema);
}

bool Warehouse::MarkCreated(const std::string& schema) const {
  return CreateExclusively(storage_, OwnPath(schema, kCreatedMark), runtime_.NewUuid());
}

void Warehouse::MarkDropped(const std::string& schema) const {
  const std::string dropped = OwnPath(schema, kDroppedMark);
  CreateExclusively(storage_, dropped, "");
  DeleteDurably(storage_, OwnPath(schema, kCreatedMark));
  if (FilesUnder(storage_, SchemaFolder(schema)).size() == 1) {
    storage_.Delete({&dropped, 1});
    storage_.RemoveEmptyDirectories(SchemaFolder(schema));
  }
}

std::vector<std::string> Warehouse::Candidates(const std::string& schema) const {
  const std::vector<std::string> folders = FoldersIn(storage_, SchemaFolder(schema));
  std::set<std::string> names(folders.begin(), folders.end());
  for (const std::string& file : FilesUnder(storage_, OwnPath(schema, kPointerFolder))) {
    const std::string name = file.substr(0, file.size() - kPointerSuffix.size());
    if (file.ends_with(kPointerSuffix) && IsFolderName(name)) {
      names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

std::vector<std::string> Warehouse::Tables(const std::string& schema) const {
  std::vector<std::string> names = Candidates(schema);
  const auto clear_unless_table = [&](size_t index) {
    const TableName name{schema, names[index]};
    if (DetectFormat(runtime_, TableFolder(name)) == nullptr && !ReadPointer(name)) {
      names[index].clear();
    }
  };
  runtime_.ParallelFor(names.size(), clear_unless_table, storage_.IsRemote(root_));
  std::erase(names, "");
  return names;
}

std::optional<std::string> Warehouse::ReadPointer(const TableName& name) const {
  return storage_.Read(PointerPath(name), kMaxNoteBytes);
}

std::string Warehouse::LocationIn(const TableName& name, const std::string& pointer) const {
  return CanonicalPath(JsonParser().Parse(pointer, PointerPath(name))["location"].String());
}

std::string Warehouse::NewPointer(const std::string& location) const {
  // The id tells two pointers to one location apart.
  return JsonWriter().StringMap({{"location", location}, {"id", runtime_.NewUuid()}}).text();
}

void Warehouse::CreatePointer(const TableName& name, const std::string& pointer) const {
  if (!CreateExclusively(storage_, PointerPath(name), pointer)) {
    throw TableExists(name);
  }
  // A table that is created in the name's folder looks for a pointer afterwards, so one of two racers sees the other.
  const std::string folder = TableFolder(name);
  if (LocationIn(name, pointer) != folder && DetectFormat(runtime_, folder) != nullptr) {
    DeleteDurably(storage_, PointerPath(name));
    throw TableExists(name);
  }
}

}  // namespace lakebed
