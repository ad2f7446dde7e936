#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lakebed/catalog/catalog.hpp"

namespace lakebed {

// The folders and small files of a directory warehouse. Names are spelled as they are stored, unless a method says
// otherwise. It holds no state, so a copy can outlive its catalog.
class Warehouse {
 public:
  Warehouse(Runtime& runtime, std::string root);

  std::string SchemaFolder(const std::string& schema) const;
  std::string TableFolder(const TableName& name) const;
  // The file that names the location of a table outside its own folder.
  std::string PointerPath(const TableName& name) const;

  std::vector<std::string> Schemas() const;
  // Whatever its case.
  std::optional<std::string> FindSchema(const std::string& schema) const;
  // Likewise, but also the folder that a dropped schema left. `schema` itself when there is none.
  std::string SpellSchema(const std::string& schema) const;
  // False if it had been made before.
  bool MarkCreated(const std::string& schema) const;
  void MarkDropped(const std::string& schema) const;

  // Every name in the schema that has a folder or a pointer, sorted. Not all of them are tables.
  std::vector<std::string> Candidates(const std::string& schema) const;
  std::vector<std::string> Tables(const std::string& schema) const;

  // The pointer file's content, and the location in it.
  std::optional<std::string> ReadPointer(const TableName& name) const;
  std::string LocationIn(const TableName& name, const std::string& pointer) const;
  std::string NewPointer(const std::string& location) const;
  // Throws kAlreadyExists if the name is taken.
  void CreatePointer(const TableName& name, const std::string& pointer) const;

 private:
  std::string OwnPath(const std::string& schema, std::string_view name) const;
  // For a schema whose folder exists.
  bool IsLive(const std::string& schema) const;

  Runtime& runtime_;
  Storage& storage_;
  std::string root_;
};

}  // namespace lakebed
