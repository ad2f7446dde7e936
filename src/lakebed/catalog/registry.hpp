#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lakebed/catalog/catalog.hpp"

namespace lakebed {

// The schema in which dropped tables wait. It is never listed.
inline constexpr const char* kDroppedSchema = "lakebed_dropped";

// A service that holds, for each name, the path of an Iceberg table's current metadata. Names are exact here. A change
// returns false when a name was not as it needs it, and throws kCommitUnknown when its reply was lost.
class Registry : public Publisher, public std::enable_shared_from_this<Registry> {
 public:
  // At every depth.
  virtual std::vector<std::string> ListSchemas() = 0;
  virtual bool HasSchema(const std::string& schema) = 0;
  virtual bool CreateSchema(const std::string& schema) = 0;
  virtual bool DropSchema(const std::string& schema) = 0;

  // Empty for a missing schema.
  virtual std::vector<std::string> ListTables(const std::string& schema) = 0;
  virtual std::optional<Registration::Pointer> Load(const TableName& name) = 0;
  virtual bool TakesUpdates() const = 0;

  // Readies `location` for a new table, or if it is empty a folder that no other table will share, and returns it.
  virtual std::string Reserve(const TableName& name, const std::string& location) = 0;
  virtual bool Register(const TableName& name, const std::string& metadata_path) = 0;
  virtual bool Rename(const TableName& from, const TableName& to) = 0;
  // Deletes no file.
  virtual bool Unregister(const TableName& name) = 0;
};

// One name in a registry. Every commit that a registry is given to publish carries one.
class RegistryEntry : public Registration {
 public:
  RegistryEntry(std::shared_ptr<Registry> registry, TableName name)
      : registry_(std::move(registry)), name_(std::move(name)) {}

  static const TableName& NameIn(const PreparedCommit& commit) {
    return static_cast<const RegistryEntry&>(*commit.registration).name_;
  }

  std::optional<Pointer> Load() override { return registry_->Load(name_); }
  bool TakesUpdates() const override { return registry_->TakesUpdates(); }
  Publisher& publisher() override { return *registry_; }

 private:
  std::shared_ptr<Registry> registry_;
  TableName name_;
};

// The levels of a nested schema.
std::vector<std::string> LevelsOf(const std::string& schema);
// The name with only the characters that every engine leaves alone in a path.
std::string PlainFolderName(std::string name);
// A folder for the table in `parent`, with a unique suffix, so that a rename cannot leave two tables in one.
std::string UniqueFolder(Runtime& runtime, const std::string& parent, const std::string& table);

std::unique_ptr<Catalog> OpenRegistryCatalog(Runtime& runtime, const CatalogOptions& options,
                                             std::shared_ptr<Registry> registry);

}  // namespace lakebed
