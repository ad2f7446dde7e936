#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

#include "duckdb/common/crypto/md5.hpp"
#include "duckdb/common/string_util.hpp"
#include "lakebed/catalog/formats.hpp"
#include "lakebed/catalog/owned_folder.hpp"
#include "lakebed/catalog/registry.hpp"
#include "lakebed/catalog/table_cache.hpp"
#include "lakebed/catalog/table_log.hpp"
#include "lakebed/iceberg/iceberg.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

constexpr std::string_view kRegistryFormat = "iceberg";

// A dropped table is renamed to `HASH_TIME_TABLE` in `kDroppedSchema`. The hash stands for its schema, which may be
// too long to spell out.
struct DroppedEntry {
  TableName name;
  Millis time = 0;
  std::string table;
};

std::string DroppedPrefix(const std::string& schema) {
  duckdb::MD5Context hash;
  hash.Add(duckdb::StringUtil::Lower(schema));
  return "s" + hash.FinishHex().substr(0, 16) + "_";
}

bool IsSchemaName(const std::string& schema) {
  return IsFolderName(schema) && !SameName(schema, kDroppedSchema) &&
         std::ranges::none_of(LevelsOf(schema), &std::string::empty);
}

class RegistryCatalog : public Catalog {
 public:
  RegistryCatalog(Runtime& runtime, const CatalogOptions& options, std::shared_ptr<Registry> registry)
      : runtime_(runtime), registry_(std::move(registry)), name_(options.name), read_only_(options.read_only) {}

  std::vector<std::string> ListSchemas() override {
    std::vector<std::string> schemas = registry_->ListSchemas();
    std::erase(schemas, kDroppedSchema);
    if (!MatchName(schemas, kDefaultSchema)) {
      schemas.emplace_back(kDefaultSchema);
    }
    std::ranges::sort(schemas);
    return schemas;
  }

  bool HasSchema(const std::string& schema) override {
    return SameName(schema, kDefaultSchema) || FindSchema(schema).has_value();
  }

  void CreateSchema(const std::string& schema) override {
    RequireWritable();
    RequireFolderName(schema, "schema");
    if (!IsSchemaName(schema)) {
      throw Error(ErrorKind::kInvalidInput, "\"", schema, "\" cannot name a schema. Dots part the levels of a nested ",
                  "schema, and ", kDroppedSchema, " holds dropped tables.");
    }
    // A parent that exists keeps its spelling.
    const size_t dot = schema.rfind('.');
    const std::optional<std::string> parent =
        dot == std::string::npos ? std::nullopt : FindSchema(schema.substr(0, dot));
    if (HasSchema(schema) || !registry_->CreateSchema(parent ? *parent + schema.substr(dot) : schema)) {
      throw SchemaExists(schema);
    }
  }

  void DropSchema(const std::string& schema) override {
    RequireWritable();
    if (SameName(schema, kDefaultSchema)) {
      throw DefaultSchemaStays();
    }
    const std::string stored = RequireSchema(schema);
    const auto is_child = [&](const std::string& other) { return other.starts_with(stored + "."); };
    if (std::ranges::any_of(registry_->ListSchemas(), is_child)) {
      throw Error(ErrorKind::kInvalidInput, "Schema ", stored, " holds other schemas. Drop those first.");
    }
    if (!registry_->ListTables(stored).empty() || !registry_->DropSchema(stored)) {
      throw SchemaNotEmpty(stored);
    }
  }

  std::vector<std::string> ListTables(const std::string& schema) override {
    const std::optional<std::string> stored = FindSchema(schema);
    std::vector<std::string> tables = stored ? registry_->ListTables(*stored) : std::vector<std::string>();
    std::ranges::sort(tables);
    return tables;
  }

  TablePtr Find(const TableName& name) override {
    if (const std::optional<TablePtr> known = tables_.Get(name)) {
      return *known;
    }
    const std::optional<TableName> stored = Look(name);
    if (!stored) {
      return nullptr;
    }
    TablePtr table = std::make_shared<Table>(Open(*stored, ""));
    tables_.Put(name, table);
    return table;
  }

  void Forget(const TableName& name) override { tables_.Forget(name); }

  TablePtr Place(const TableName& name, const Placement& placement) override {
    RequireRegistryFormat(placement.format);
    const TableName stored = ClaimName(name);
    const std::string folder =
        registry_->Reserve(stored, placement.location.empty() ? "" : CanonicalPath(placement.location));
    Table table = Open(stored, folder);
    if (placement.location.empty()) {
      table.on_created = [&storage = runtime_.storage(), folder] {
        try {
          OwnFolder(storage, folder);
        } catch (const Error&) {
          // The table stands. Unmarked, its files will merely outlast a DROP.
        }
      };
    } else {
      RequireNoTableAt(runtime_, folder);
    }
    return std::make_shared<Table>(std::move(table));
  }

  void Adopt(const TableName& name, const Placement& placement) override {
    RequireRegistryFormat(placement.format);
    const TableName stored = ClaimName(name);
    const std::string location = CanonicalPath(placement.location);
    RequireRegistryFormat(std::string(RequireTableAt(runtime_, location, "").name));
    // Opening it refuses a folder that does not say which of its metadata files is the current one.
    const std::shared_ptr<Format> format = iceberg::Open(runtime_, location);
    if (!format->Latest("")) {
      throw Error(ErrorKind::kNotFound, "There is no table at ", location, " to adopt.");
    }
    const std::string folder = format->root();
    const std::unique_ptr<Turn> turn = runtime_.storage().TakeTurn(folder);
    const std::optional<std::string> newest = TableLog(runtime_, folder).NewestCommit();
    if (folder == location && !newest) {
      throw Error(ErrorKind::kInvalidInput, "The table at ", location,
                  " belongs to another catalog. Adopt it by the path of its current metadata file.");
    }
    const std::string metadata_path = folder == location ? *newest : location;
    DisownFolder(runtime_.storage(), folder);
    if (!registry_->Register(stored, metadata_path)) {
      throw TableExists(stored);
    }
    if (newest) iceberg::HandOverToCatalog(runtime_, folder);
  }

  void Drop(const TableName& name, bool purge) override {
    RequireWritable();
    const TableName stored = Require(name);
    Forget(name);
    if (purge) {
      if (!MayDeleteFiles(stored)) {
        throw PurgeForbidden(stored);
      }
      const std::optional<Registration::Pointer> last = registry_->Load(stored);
      if (!last || !registry_->Unregister(stored)) {
        throw NoSuchTable(name);
      }
      DeleteOwnedTable(runtime_, last->metadata_path);
    } else {
      MoveToDropped(stored);
    }
    PurgeDropped(stored.schema);
  }

  void Undrop(const TableName& name) override {
    RequireWritable();
    if (Look(name)) {
      throw UndropNameTaken(name);
    }
    std::vector<DroppedEntry> dropped = DroppedFrom(name.schema);
    std::erase_if(dropped,
                  [&](const DroppedEntry& entry) { return !SameName(entry.table, name.table) || IsExpired(entry); });
    if (dropped.empty()) {
      throw NothingToUndrop(name);
    }
    Forget(name);
    if (!registry_->Rename(dropped.back().name, {EnsureSchema(name.schema), dropped.back().table})) {
      throw Look(name) ? UndropNameTaken(name) : NothingToUndrop(name);
    }
  }

  void Rename(const TableName& from, const TableName& to) override {
    RequireWritable();
    const TableName source = Require(from);
    const TableName target = SameName(from, to) ? TableName{source.schema, to.table} : ClaimName(to);
    Forget(from);
    if (target.ToString() != source.ToString() && !registry_->Rename(source, target)) {
      throw Look(from) ? TableExists(target) : NoSuchTable(from);
    }
  }

  void PurgeDropped(const std::string& schema) override {
    if (read_only_) {
      return;
    }
    try {
      std::vector<DroppedEntry> expired = DroppedFrom(schema);
      std::erase_if(expired, [&](const DroppedEntry& entry) { return !IsExpired(entry); });
      const std::multiset<std::string> used = expired.empty() ? std::multiset<std::string>() : FoldersInUse();
      for (const DroppedEntry& entry : expired) {
        const std::optional<Registration::Pointer> last = registry_->Load(entry.name);
        // Another engine may have registered the table again, here or in another catalog.
        const bool deletes = last && used.count(FolderOfMetadata(last->metadata_path)) == 1 &&
                             MayDeleteFiles(entry.name) && !WasContinued(runtime_.storage(), last->metadata_path);
        if (registry_->Unregister(entry.name) && deletes) {
          DeleteOwnedTable(runtime_, last->metadata_path);
        }
      }
    } catch (const Error&) {
      // Trouble with an old table must not fail a statement about another. Its files stay for the next time.
    }
  }

 private:
  void RequireRegistryFormat(const std::string& format) const {
    if (!format.empty() && RequireFormat(format).name != kRegistryFormat) {
      throw Error(ErrorKind::kUnsupported, "Catalog ", name_, " holds only Iceberg tables. Use USING iceberg, or keep ",
                  format, " tables in a warehouse directory.");
    }
  }

  void RequireWritable() const {
    if (read_only_) {
      throw CatalogIsReadOnly(name_);
    }
  }

  Table Open(const TableName& name, const std::string& new_root) const {
    auto entry = std::make_shared<RegistryEntry>(registry_, name);
    return {.runtime = runtime_,
            .format = iceberg::Open(runtime_, entry, new_root),
            .name = name.ToString(),
            .registration = entry,
            .read_only = read_only_};
  }

  // As the registry spells it.
  std::optional<std::string> FindSchema(const std::string& schema) const {
    if (!IsSchemaName(schema)) {
      return std::nullopt;
    }
    return registry_->HasSchema(schema) ? schema : MatchName(registry_->ListSchemas(), schema);
  }

  std::string RequireSchema(const std::string& schema) const {
    std::optional<std::string> stored = FindSchema(schema);
    if (!stored) {
      throw NoSuchSchema(schema);
    }
    return std::move(*stored);
  }

  std::string EnsureSchema(const std::string& schema) const {
    if (std::optional<std::string> stored = FindSchema(schema)) {
      return std::move(*stored);
    }
    std::string created = SameName(schema, kDefaultSchema) ? kDefaultSchema : schema;
    registry_->CreateSchema(created);
    return created;
  }

  std::optional<TableName> Look(const TableName& name) const {
    if (!IsSchemaName(name.schema) || !IsFolderName(name.table)) {
      return std::nullopt;
    }
    if (registry_->Load(name)) {
      return name;
    }
    const std::optional<std::string> schema = FindSchema(name.schema);
    const auto table = schema ? MatchName(registry_->ListTables(*schema), name.table) : std::nullopt;
    return table ? std::optional<TableName>({*schema, *table}) : std::nullopt;
  }

  TableName Require(const TableName& name) const {
    std::optional<TableName> stored = Look(name);
    if (!stored) {
      throw NoSuchTable(name);
    }
    return std::move(*stored);
  }

  // The name as a new table will store it. Throws unless it is valid and free.
  TableName ClaimName(const TableName& name) {
    RequireWritable();
    RequireFolderName(name.table, "table");
    Forget(name);
    if (const std::optional<TableName> taken = Look(name)) {
      throw TableExists(*taken);
    }
    return {SameName(name.schema, kDefaultSchema) ? EnsureSchema(name.schema) : RequireSchema(name.schema), name.table};
  }

  bool MayDeleteFiles(const TableName& name) const {
    const SnapshotPtr head = ReadableHead(Open(name, ""));
    return !head || head->metadata().rules.may_delete_files;
  }

  void MoveToDropped(const TableName& name) {
    const std::vector<DroppedEntry> earlier = DroppedFrom(name.schema);
    const Millis time = std::max(runtime_.Now(), earlier.empty() ? 0 : earlier.back().time + 1);
    if (!registry_->HasSchema(kDroppedSchema)) {
      registry_->CreateSchema(kDroppedSchema);
    }
    if (!registry_->Rename(name, {kDroppedSchema, Concat(DroppedPrefix(name.schema), time, "_", name.table)})) {
      throw NoSuchTable(name);
    }
  }

  // Oldest first.
  std::vector<DroppedEntry> DroppedFrom(const std::string& schema) const {
    const std::string prefix = DroppedPrefix(schema);
    std::vector<DroppedEntry> entries;
    for (const std::string& name : registry_->ListTables(kDroppedSchema)) {
      if (!name.starts_with(prefix)) {
        continue;
      }
      Millis time = 0;
      const auto [rest, error] = std::from_chars(name.data() + prefix.size(), name.data() + name.size(), time);
      if (error == std::errc() && *rest == '_' && time >= 0 && time < INT64_MAX) {
        entries.push_back({{kDroppedSchema, name}, time, rest + 1});
      }
    }
    std::ranges::sort(entries, {}, &DroppedEntry::time);
    return entries;
  }

  bool IsExpired(const DroppedEntry& entry) const { return runtime_.Now() - entry.time >= kUndropWindow; }

  // Once for each name that leads there, dropped ones included.
  std::multiset<std::string> FoldersInUse() const {
    std::vector<std::string> schemas = registry_->ListSchemas();
    if (!MatchName(schemas, kDroppedSchema)) {
      schemas.emplace_back(kDroppedSchema);
    }
    std::vector<TableName> names;
    for (const std::string& schema : schemas) {
      for (std::string& table : registry_->ListTables(schema)) {
        names.push_back({schema, std::move(table)});
      }
    }
    std::vector<std::string> folders(names.size());
    const auto load = [&](size_t index) {
      const std::optional<Registration::Pointer> pointer = registry_->Load(names[index]);
      folders[index] = pointer ? FolderOfMetadata(pointer->metadata_path) : "";
    };
    runtime_.ParallelFor(names.size(), load, /*waits=*/true);
    return {folders.begin(), folders.end()};
  }

  Runtime& runtime_;
  std::shared_ptr<Registry> registry_;
  std::string name_;
  bool read_only_;
  TableCache<TablePtr> tables_;
};

}  // namespace

std::unique_ptr<Catalog> OpenRegistryCatalog(Runtime& runtime, const CatalogOptions& options,
                                             std::shared_ptr<Registry> registry) {
  return std::make_unique<RegistryCatalog>(runtime, options, std::move(registry));
}

}  // namespace lakebed
