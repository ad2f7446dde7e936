#include "lakebed/catalog/sql_registry.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>
#include <utility>

#include "lakebed/catalog/names.hpp"
#include "lakebed/catalog/options.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

constexpr const char* kCreateProperties = R"(CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
  catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255),
  property_value VARCHAR(1000), PRIMARY KEY (catalog_name, namespace, property_key)))";
constexpr const char* kCreateTables = R"(CREATE TABLE IF NOT EXISTS iceberg_tables (
  catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
  metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5),
  PRIMARY KEY (catalog_name, table_namespace, table_name)))";

class SqlRegistry : public Registry {
 public:
  SqlRegistry(Runtime& runtime, const CatalogOptions& options, std::unique_ptr<SqlDatabase> database)
      : runtime_(runtime),
        database_(std::move(database)),
        catalog_(OptionOr(options, "catalog_name", options.name)),
        warehouse_(options.options.contains("warehouse") ? CanonicalPath(OptionOr(options, "warehouse")) : "") {
    CurrentLayout();
  }

  std::vector<std::string> ListSchemas() override {
    std::set<std::string> schemas;
    for (const std::string& schema :
         Select({"SELECT table_namespace FROM iceberg_tables WHERE catalog_name = $1 "
                 "UNION SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = $1",
                 {catalog_}})) {
      // A schema's parents exist through it.
      for (size_t end = schema.size(); end != 0 && end != std::string::npos; end = schema.rfind('.', end - 1)) {
        schemas.insert(schema.substr(0, end));
      }
    }
    return {schemas.begin(), schemas.end()};
  }

  bool HasSchema(const std::string& schema) override {
    return schema == kDroppedSchema || std::ranges::binary_search(ListSchemas(), schema);
  }

  bool CreateSchema(const std::string& schema) override {
    return Apply(
        {"INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value) "
         "VALUES ($1, $2, 'exists', 'true') ON CONFLICT DO NOTHING",
         {catalog_, schema}});
  }

  bool DropSchema(const std::string& schema) override {
    return Apply({"DELETE FROM iceberg_namespace_properties WHERE catalog_name = $1 AND namespace = $2 AND NOT EXISTS "
                  "(SELECT 1 FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2)",
                  {catalog_, schema}}) ||
           !HasSchema(schema);
  }

  std::vector<std::string> ListTables(const std::string& schema) override {
    return Select({"SELECT table_name FROM iceberg_tables WHERE catalog_name = $1 AND table_namespace = $2" + NoViews(),
                   {CatalogOf(schema), schema}});
  }

  std::optional<Registration::Pointer> Load(const TableName& name) override {
    const std::vector<std::string> rows = Select({"SELECT metadata_location FROM iceberg_tables" + Where(), Key(name)});
    if (rows.empty()) {
      return std::nullopt;
    }
    if (!IsAbsolutePath(rows.front())) {
      throw Error(ErrorKind::kCorrupt, "The catalog's entry for table ", name.ToString(),
                  " does not hold the absolute path of a metadata file: \"", rows.front(), "\".");
    }
    return Registration::Pointer{rows.front()};
  }

  bool TakesUpdates() const override { return false; }

  std::string Reserve(const TableName& name, const std::string& location) override {
    if (!location.empty()) {
      return location;
    }
    const std::vector<std::string> own =
        Select({"SELECT property_value FROM iceberg_namespace_properties WHERE "
                "catalog_name = $1 AND namespace = $2 AND property_key = 'location'",
                {catalog_, name.schema}});
    if (!own.empty() && IsAbsolutePath(own.front())) {
      return UniqueFolder(runtime_, CanonicalPath(own.front()), name.table);
    }
    if (warehouse_.empty()) {
      throw Error(ErrorKind::kInvalidInput, "The catalog has no place for table ", name.ToString(),
                  ". Attach it with WAREHOUSE '...', or give the table a LOCATION.");
    }
    std::string parent = warehouse_;
    for (const std::string& level : LevelsOf(name.schema)) {
      parent = JoinPath(parent, PlainFolderName(level));
    }
    return UniqueFolder(runtime_, parent, name.table);
  }

  bool Register(const TableName& name, const std::string& metadata_path) override {
    return Apply(Insertion(name, metadata_path));
  }

  bool Rename(const TableName& from, const TableName& to) override {
    // A schema that only this table's row stands for must outlive it.
    if (from.schema != to.schema && from.schema != kDroppedSchema) {
      CreateSchema(from.schema);
    }
    return Apply({"UPDATE iceberg_tables SET catalog_name = $4, table_namespace = $5, table_name = $6" + Where() +
                      " AND NOT EXISTS (SELECT 1 FROM iceberg_tables WHERE catalog_name = $4 AND table_namespace = $5 "
                      "AND table_name = $6)",
                  Key(from, {CatalogOf(to.schema), to.schema, to.table})});
  }

  bool Unregister(const TableName& name) override { return Apply({"DELETE FROM iceberg_tables" + Where(), Key(name)}); }

  bool IsAtomicAcrossTables() const override { return true; }

  Outcome Publish(std::span<const PreparedCommit* const> commits) override {
    std::vector<SqlStatement> swaps;
    std::vector<std::string> paths;
    for (const PreparedCommit* commit : commits) {
      const TableName& name = RegistryEntry::NameIn(*commit);
      swaps.push_back(commit->base_path.empty() ? Insertion(name, commit->path) : Swap(name, *commit));
      paths.push_back(commit->path);
    }
    Storage& storage = runtime_.storage();
    if (WasInDoubt(paths.front())) {
      return database_->Change(swaps);  // The files are there, and the first request may have made them the table's.
    }
    const auto write = [&](size_t index) {
      storage.Write(paths[index], commits[index]->bytes);
      storage.Sync({&paths[index], 1});
    };
    Outcome outcome = Outcome::kLost;
    try {
      runtime_.ParallelFor(paths.size(), write, /*waits=*/true);
      outcome = database_->Change(swaps);
    } catch (const Error&) {
      Discard(paths);
      throw;
    }
    if (outcome == Outcome::kLost) {
      Discard(paths);
    } else if (outcome == Outcome::kUnknown) {
      const std::lock_guard lock(mutex_);
      in_doubt_.insert(paths.front());
    }
    return outcome;
  }

 private:
  // The second version of the layout added a column that tells tables from views.
  enum class Layout : uint8_t { kAbsent, kTablesOnly, kTyped };

  Layout CurrentLayout() {
    if (layout_ == Layout::kAbsent && !database_->ColumnsOf("iceberg_namespace_properties").empty()) {
      const std::vector<std::string> columns = database_->ColumnsOf("iceberg_tables");
      if (!columns.empty()) {
        layout_ = std::ranges::count(columns, "iceberg_type") != 0 ? Layout::kTyped : Layout::kTablesOnly;
      }
    }
    return layout_;
  }

  void EnsureLayout() {
    if (CurrentLayout() != Layout::kAbsent) {
      return;
    }
    for (const char* definition : {kCreateTables, kCreateProperties}) {
      try {
        database_->Define(definition);
      } catch (const Error&) {
        database_->Define(definition);  // On PostgreSQL, IF NOT EXISTS fails when two sessions race.
      }
    }
  }

  std::vector<std::string> Select(const SqlStatement& statement) {
    return CurrentLayout() == Layout::kAbsent ? std::vector<std::string>() : database_->Query(statement);
  }

  bool Apply(const SqlStatement& statement) {
    EnsureLayout();
    const Outcome outcome = database_->Change({&statement, 1});
    if (outcome == Outcome::kUnknown) {
      throw ReplyWasLost();
    }
    return outcome == Outcome::kPublished;
  }

  // Dropped tables lie in a catalog of their own, where other engines do not see them.
  std::string CatalogOf(const std::string& schema) const {
    return schema == kDroppedSchema ? Concat(catalog_, ".", kDroppedSchema) : catalog_;
  }

  std::string NoViews() {
    return CurrentLayout() == Layout::kTyped ? " AND (iceberg_type IS NULL OR iceberg_type = 'TABLE')" : "";
  }

  // The condition for one table, and its parameters.
  std::string Where() { return " WHERE catalog_name = $1 AND table_namespace = $2 AND table_name = $3" + NoViews(); }
  std::vector<std::string> Key(const TableName& name, std::vector<std::string> more = {}) const {
    more.insert(more.begin(), {CatalogOf(name.schema), name.schema, name.table});
    return more;
  }

  SqlStatement Insertion(const TableName& name, const std::string& metadata_path) {
    EnsureLayout();
    const bool typed = CurrentLayout() == Layout::kTyped;
    return {Concat("INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location",
                   typed ? ", iceberg_type" : "", ") VALUES ($1, $2, $3, $4", typed ? ", 'TABLE'" : "",
                   ") ON CONFLICT DO NOTHING"),
            Key(name, {metadata_path})};
  }

  SqlStatement Swap(const TableName& name, const PreparedCommit& commit) {
    return {"UPDATE iceberg_tables SET metadata_location = $4, previous_metadata_location = $5" + Where() +
                " AND metadata_location = $5",
            Key(name, {commit.path, commit.base_path})};
  }

  bool WasInDoubt(const std::string& path) {
    const std::lock_guard lock(mutex_);
    return in_doubt_.contains(path);
  }

  void Discard(const std::vector<std::string>& paths) {
    try {
      runtime_.storage().Delete(paths);
    } catch (const Error&) {
      // They are orphans now, which clean-up will find.
    }
  }

  Runtime& runtime_;
  const std::unique_ptr<SqlDatabase> database_;
  const std::string catalog_;
  const std::string warehouse_;
  std::atomic<Layout> layout_ = Layout::kAbsent;
  std::mutex mutex_;
  // The first metadata file of each attempt whose outcome was unknown.
  std::set<std::string> in_doubt_;
};

}  // namespace

std::shared_ptr<Registry> OpenSqlRegistry(Runtime& runtime, const CatalogOptions& options,
                                          std::unique_ptr<SqlDatabase> database) {
  return std::make_shared<SqlRegistry>(runtime, options, std::move(database));
}

}  // namespace lakebed
