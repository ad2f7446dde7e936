#include "lakebed/catalog/directory_catalog.hpp"

#include <utility>

#include "lakebed/catalog/dropped_tables.hpp"
#include "lakebed/catalog/files.hpp"
#include "lakebed/catalog/formats.hpp"
#include "lakebed/catalog/move_table.hpp"
#include "lakebed/catalog/table_cache.hpp"
#include "lakebed/catalog/warehouse.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

class DirectoryCatalog : public Catalog {
 public:
  DirectoryCatalog(Runtime& runtime, const CatalogOptions& options)
      : runtime_(runtime),
        warehouse_(runtime, CanonicalPath(options.address)),
        name_(options.name),
        read_only_(options.read_only) {}

  std::vector<std::string> ListSchemas() override { return warehouse_.Schemas(); }
  bool HasSchema(const std::string& schema) override { return warehouse_.FindSchema(schema).has_value(); }

  void CreateSchema(const std::string& schema) override {
    RequireWritable();
    RequireFolderName(schema, "schema");
    if (HasSchema(schema) || !warehouse_.MarkCreated(warehouse_.SpellSchema(schema))) {
      throw SchemaExists(schema);
    }
  }

  void DropSchema(const std::string& schema) override {
    RequireWritable();
    const std::string stored = RequireSchema(schema);
    if (stored == kDefaultSchema) {
      throw DefaultSchemaStays();
    }
    for (const std::string& table : warehouse_.Tables(stored)) {
      if (!MakeRoom({stored, table})) {
        throw SchemaNotEmpty(stored);
      }
    }
    warehouse_.MarkDropped(stored);
  }

  std::vector<std::string> ListTables(const std::string& schema) override {
    const std::optional<std::string> stored = warehouse_.FindSchema(schema);
    return stored ? warehouse_.Tables(*stored) : std::vector<std::string>();
  }

  TablePtr Find(const TableName& name) override { return FindAndCache(name, /*warms_up=*/false); }
  TablePtr FindToUse(const TableName& name) override { return FindAndCache(name, /*warms_up=*/true); }
  void Forget(const TableName& name) override { tables_.Forget(name); }

  TablePtr Place(const TableName& name, const Placement& placement) override {
    const FormatKind& kind = RequireFormat(placement.format);
    const TableName stored = ClaimName(name);
    if (placement.location.empty()) {
      Table table = Open(kind, warehouse_.TableFolder(stored), stored);
      table.on_created = [&runtime = runtime_, warehouse = warehouse_, stored] {
        if (warehouse.ReadPointer(stored)) {
          DroppedTables dropped(runtime, warehouse.TableFolder(stored));
          if (DropRecord record{.in_folder = true}; dropped.Drop(record)) {
            dropped.Purge(record);
          }
          throw TableExists(stored);
        }
      };
      return std::make_shared<Table>(std::move(table));
    }
    const std::string location = CanonicalPath(placement.location);
    RequireNoTableAt(runtime_, location);
    Table table = Open(kind, location, stored);
    table.on_created = [warehouse = warehouse_, stored, location] {
      warehouse.CreatePointer(stored, warehouse.NewPointer(location));
    };
    return std::make_shared<Table>(std::move(table));
  }

  void Adopt(const TableName& name, const Placement& placement) override {
    const TableName stored = ClaimName(name);
    const std::string location = CanonicalPath(placement.location);
    // A name for a table that cannot be opened would be of no use.
    if (!Open(RequireTableAt(runtime_, location, placement.format), location, stored).Latest()) {
      throw Error(ErrorKind::kNotFound, "The table at ", location, " was dropped, so it cannot be adopted.");
    }
    warehouse_.CreatePointer(stored, warehouse_.NewPointer(location));
  }

  void Drop(const TableName& name, bool purge) override {
    RequireWritable();
    const Entry entry = Require(name);
    DropRecord record{.pointer = warehouse_.ReadPointer(entry.name).value_or(""), .in_folder = entry.pointer.empty()};
    record.keeps_files = !record.pointer.empty();
    if (const SnapshotPtr head = record.in_folder ? ReadableHead(*entry.table) : nullptr) {
      if (purge && !head->metadata().rules.may_delete_files) {
        throw PurgeForbidden(entry.name);
      }
      record.table_id = head->metadata().id;
      record.keeps_files |= !head->metadata().rules.may_delete_files;
    }
    Forget(name);
    DroppedTables dropped = DroppedOf(entry.name);
    if (!dropped.Drop(record)) {
      throw NoSuchTable(name);
    }
    if (!record.pointer.empty()) {
      DeleteDurably(runtime_.storage(), warehouse_.PointerPath(entry.name));
    }
    if (purge) {
      dropped.Purge(record);
    }
    PurgeDropped(entry.name.schema);
  }

  void Undrop(const TableName& name) override {
    RequireWritable();
    if (!IsFolderName(name.schema) || !IsFolderName(name.table)) {
      throw NothingToUndrop(name);
    }
    TableName stored{warehouse_.SpellSchema(name.schema), name.table};
    if (!MakeRoom(stored)) {
      throw UndropNameTaken(name);
    }
    std::optional<DropRecord> latest;
    for (const std::string& table : DroppedTables::NamesIn(runtime_, warehouse_.SchemaFolder(stored.schema))) {
      auto record = SameName(table, name.table) ? DroppedOf({stored.schema, table}).Latest() : std::nullopt;
      if (record && (!latest || record->id > latest->id)) {
        latest = std::move(record);
        stored.table = table;
      }
    }
    if (!latest) {
      throw NothingToUndrop(name);
    }
    if (!latest->pointer.empty()) {
      warehouse_.CreatePointer(stored, latest->pointer);
    }
    if (!DroppedOf(stored).Undrop(*latest)) {
      throw UndropNameTaken(name);
    }
    if (stored.schema != kDefaultSchema) {
      warehouse_.MarkCreated(stored.schema);
    }
  }

  void Rename(const TableName& from, const TableName& to) override {
    RequireWritable();
    const Entry entry = Require(from);
    const TableName target = SameName(from, to) ? TableName{entry.name.schema, to.table} : ClaimName(to);
    if (target.ToString() == entry.name.ToString()) {
      return;
    }
    Forget(from);
    if (entry.pointer.empty() && !warehouse_.ReadPointer(entry.name)) {
      MoveTable(runtime_, *entry.detection.kind, warehouse_.TableFolder(entry.name), warehouse_.TableFolder(target));
    } else if (entry.pointer.empty()) {
      throw Error(ErrorKind::kUnsupported, "Table ", from.ToString(),
                  " has its own folder as its LOCATION, which RENAME TO would move. Adopt it under the new name.");
    } else {
      warehouse_.CreatePointer(target, entry.pointer);
      DeleteDurably(runtime_.storage(), warehouse_.PointerPath(entry.name));
    }
  }

  void PurgeDropped(const std::string& schema) override {
    const std::optional<std::string> stored = warehouse_.FindSchema(schema);
    if (read_only_ || !stored) {
      return;
    }
    for (const std::string& table : DroppedTables::NamesIn(runtime_, warehouse_.SchemaFolder(*stored))) {
      try {
        DroppedOf({*stored, table}).PurgeExpired();
      } catch (const Error&) {
        // Trouble with one name must not fail a statement about another. Its files stay for the next time.
      }
    }
  }

 private:
  struct Entry {
    // As it is stored.
    TableName name;
    Detection detection;
    TablePtr table;
    // Empty for a table in the name's own folder.
    std::string pointer;
  };

  Table Open(const FormatKind& kind, const std::string& path, const TableName& name) const {
    return TableAt(runtime_, kind, path, name.ToString(), read_only_);
  }

  DroppedTables DroppedOf(const TableName& name) const { return {runtime_, warehouse_.TableFolder(name)}; }

  std::optional<Entry> LookExactly(const TableName& name) const {
    std::string path = warehouse_.TableFolder(name);
    Detection detection = DetectTable(runtime_, path);
    const std::optional<std::string> pointer = detection.kind != nullptr ? std::nullopt : warehouse_.ReadPointer(name);
    if (pointer) {
      path = warehouse_.LocationIn(name, *pointer);
      detection = DetectTable(runtime_, path);
    }
    if (detection.kind == nullptr) {
      return std::nullopt;
    }
    return Entry{name, detection, std::make_shared<Table>(Open(*detection.kind, path, name)), pointer.value_or("")};
  }

  std::optional<Entry> Look(const TableName& name) const {
    if (!IsFolderName(name.schema) || !IsFolderName(name.table)) {
      return std::nullopt;
    }
    if (std::optional<Entry> entry = LookExactly(name)) {
      return entry;
    }
    const std::optional<std::string> schema = warehouse_.FindSchema(name.schema);
    for (const std::string& table : schema ? warehouse_.Candidates(*schema) : std::vector<std::string>()) {
      const bool untried = SameName(table, name.table) && (table != name.table || *schema != name.schema);
      if (std::optional<Entry> entry = untried ? LookExactly({*schema, table}) : std::nullopt) {
        return entry;
      }
    }
    return std::nullopt;
  }

  TablePtr FindAndCache(const TableName& name, bool warms_up) {
    // A table in its own folder notices by itself that it was dropped. One at a location lives on, unnamed.
    std::optional<Entry> entry = tables_.Get(name);
    if (entry && (entry->pointer.empty() || warehouse_.ReadPointer(entry->name) == entry->pointer)) {
      return entry->table;
    }
    entry = Look(name);
    if (!entry) {
      return nullptr;
    }
    if (warms_up) {
      WarmUp(*entry->table, entry->detection);
    }
    entry->detection.preload = nullptr;  // It holds a listing.
    tables_.Put(name, *entry);
    return entry->table;
  }

  Entry Require(const TableName& name) const {
    std::optional<Entry> entry = Look(name);
    if (!entry) {
      throw NoSuchTable(name);
    }
    return std::move(*entry);
  }

  std::string RequireSchema(const std::string& schema) const {
    std::optional<std::string> stored = warehouse_.FindSchema(schema);
    if (!stored) {
      throw NoSuchSchema(schema);
    }
    return std::move(*stored);
  }

  void RequireWritable() const {
    if (read_only_) {
      throw CatalogIsReadOnly(name_);
    }
  }

  // Clears away an interrupted drop, or a pointer to a table that is gone. False when the name is a table's.
  bool MakeRoom(const TableName& name) {
    Forget(name);
    if (const std::optional<Entry> entry = Look(name)) {
      DroppedOf(entry->name).FinishInterrupted();
      if (Look(name)) {
        return false;
      }
    }
    if (const std::optional<std::string> pointer = warehouse_.ReadPointer(name)) {
      if (DetectFormat(runtime_, warehouse_.LocationIn(name, *pointer)) != nullptr) {
        return false;
      }
      DeleteDurably(runtime_.storage(), warehouse_.PointerPath(name));
    }
    return true;
  }

  // The name as a new table will store it. Throws unless it is valid and free.
  TableName ClaimName(const TableName& name) {
    RequireWritable();
    RequireFolderName(name.table, "table");
    TableName stored{RequireSchema(name.schema), name.table};
    if (!MakeRoom(stored)) {
      throw TableExists(stored);
    }
    return stored;
  }

  Runtime& runtime_;
  Warehouse warehouse_;
  std::string name_;
  bool read_only_;
  TableCache<Entry> tables_;
};

}  // namespace

std::unique_ptr<Catalog> OpenDirectoryCatalog(Runtime& runtime, const CatalogOptions& options) {
  return std::make_unique<DirectoryCatalog>(runtime, options);
}

}  // namespace lakebed
