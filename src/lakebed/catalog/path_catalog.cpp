#include "lakebed/catalog/catalog.hpp"
#include "lakebed/catalog/formats.hpp"
#include "lakebed/catalog/table_cache.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

class PathCatalog : public Catalog {
 public:
  explicit PathCatalog(Runtime& runtime) : runtime_(runtime) {}

  std::vector<std::string> ListSchemas() override {
    std::vector<std::string> names;
    for (const FormatKind& kind : AllFormats()) {
      names.emplace_back(kind.name);
    }
    return names;
  }
  bool HasSchema(const std::string& schema) override { return FindFormat(schema) != nullptr; }
  void CreateSchema(const std::string& schema) override { Refuse("CREATE SCHEMA"); }
  void DropSchema(const std::string& schema) override { Refuse("DROP SCHEMA"); }
  std::vector<std::string> ListTables(const std::string& schema) override { return {}; }

  TablePtr Find(const TableName& name) override { return FindAndCache(name, /*warms_up=*/false); }
  TablePtr FindToUse(const TableName& name) override { return FindAndCache(name, /*warms_up=*/true); }
  void Forget(const TableName& name) override { tables_.Forget({name.schema, CanonicalPath(name.table)}); }

  TablePtr Place(const TableName& name, const Placement& placement) override {
    const FormatKind& kind = RequireFormat(name.schema);
    const std::string path = CanonicalPath(name.table);
    if (!placement.format.empty() && &RequireFormat(placement.format) != &kind) {
      throw Error(ErrorKind::kInvalidInput, "The table's name says ", kind.name, " and USING says ", placement.format,
                  ". Leave USING out.");
    }
    if (!placement.location.empty() && CanonicalPath(placement.location) != path) {
      throw Error(ErrorKind::kInvalidInput, "A table that is named by its path lies there. Leave LOCATION out.");
    }
    RequireNoTableAt(runtime_, path);
    return Open(kind, path, false);
  }

  void Adopt(const TableName& name, const Placement& placement) override { Refuse("Adopting a table"); }
  void Drop(const TableName& name, bool purge) override { Refuse("DROP TABLE"); }
  void Undrop(const TableName& name) override { Refuse("UNDROP TABLE"); }
  void Rename(const TableName& from, const TableName& to) override { Refuse("RENAME TO"); }
  void PurgeDropped(const std::string& schema) override {}

 private:
  [[noreturn]] static void Refuse(std::string_view statement) {
    throw Error(ErrorKind::kUnsupported, statement,
                " works on names in a warehouse or catalog, not on paths. Use such a name, or move or delete the "
                "folder yourself.");
  }

  TablePtr FindAndCache(const TableName& name, bool warms_up) {
    const FormatKind* named = FindFormat(name.schema);
    if (named == nullptr || name.table.empty()) {
      return nullptr;
    }
    const std::string path = CanonicalPath(name.table);
    if (const auto known = tables_.Get({name.schema, path})) {
      return *known;
    }
    const Detection detection = DetectTable(runtime_, path);
    const FormatKind* found = detection.kind;
    if (found == nullptr) {
      return nullptr;
    }
    if (found != named && !named->look(runtime_, path).is_table()) {
      throw Error(ErrorKind::kInvalidInput, "The table at ", path, " is in the ", found->name, " format, not ",
                  named->name, ". Name it as ", found->name, ".`", name.table, "`.");
    }
    // In a folder with both formats, the second only mirrors the first.
    TablePtr table = Open(*named, path, found != named);
    if (warms_up && found == named) {
      WarmUp(*table, detection);
    }
    tables_.Put({name.schema, path}, table);
    return table;
  }

  TablePtr Open(const FormatKind& kind, const std::string& path, bool read_only) {
    return std::make_shared<Table>(TableAt(runtime_, kind, path, Concat(kind.name, ".`", path, "`"), read_only));
  }

  Runtime& runtime_;
  TableCache<TablePtr> tables_;
};

}  // namespace

std::unique_ptr<Catalog> OpenPathCatalog(Runtime& runtime) { return std::make_unique<PathCatalog>(runtime); }

}  // namespace lakebed
