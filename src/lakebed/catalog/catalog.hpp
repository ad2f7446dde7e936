#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lakebed/table/table.hpp"

namespace lakebed {

// The schema that every catalog starts in.
inline constexpr const char* kDefaultSchema = "default";
// How long a dropped table can be taken back.
inline constexpr Millis kUndropWindow = Millis{7} * 24 * 60 * 60 * 1000;

struct TableName {
  // The levels of a nested schema are joined by dots.
  std::string schema;
  std::string table;

  std::string ToString() const { return schema + "." + table; }
};

// What CREATE TABLE says about where and how to store the table. Empty fields are the catalog's to choose.
struct Placement {
  std::string format;
  std::string location;
};

// Maps names to tables. Names match whatever their case. Reading creates nothing. Safe to share between threads.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual std::vector<std::string> ListSchemas() = 0;
  virtual bool HasSchema(const std::string& schema) = 0;
  virtual void CreateSchema(const std::string& schema) = 0;
  // Refuses a schema that has tables.
  virtual void DropSchema(const std::string& schema) = 0;

  virtual std::vector<std::string> ListTables(const std::string& schema) = 0;
  // Null when there is none. A table that was found before comes back with its caches, and may by now have been
  // dropped, in which case its `Latest` is null and `Forget` must be called before looking again.
  virtual TablePtr Find(const TableName& name) = 0;
  // Likewise, for a transaction that starts at once. It may write the lease for that meanwhile.
  virtual TablePtr FindToUse(const TableName& name) { return Find(name); }
  virtual void Forget(const TableName& name) = 0;
  // Where a new table would go. Nothing is written, and the name does not exist, until a commit creates the table.
  // Throws kAlreadyExists if the location holds a table.
  virtual TablePtr Place(const TableName& name, const Placement& placement) = 0;
  // Gives a name to the table at `placement.location`, a folder or a metadata file.
  virtual void Adopt(const TableName& name, const Placement& placement) = 0;

  virtual void Drop(const TableName& name, bool purge) = 0;
  virtual void Undrop(const TableName& name) = 0;
  virtual void Rename(const TableName& from, const TableName& to) = 0;
  // Deletes what is left of the schema's tables that were dropped too long ago to be taken back.
  virtual void PurgeDropped(const std::string& schema) = 0;
};

struct CatalogOptions {
  // A directory, an object store prefix, or the address of a SQL or REST catalog. It may hold a password.
  std::string address;
  // The name under which it is attached.
  std::string name;
  bool read_only = false;
  // The other options of ATTACH, with keys in lower case. An unknown one is refused.
  Properties options;
};

// Touches no storage for a directory.
std::unique_ptr<Catalog> OpenCatalog(Runtime& runtime, const CatalogOptions& options);

// The address without its secrets, fit to be shown.
std::string DisplayAddress(const std::string& address);

// The catalog of tables named by path: its schemas are the formats, and a table's name is its path.
std::unique_ptr<Catalog> OpenPathCatalog(Runtime& runtime);

// The name of the format of the table at the path, or an empty one when there is no table.
std::string FormatAt(Runtime& runtime, const std::string& path);

}  // namespace lakebed
