#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lakebed/model/metadata.hpp"
#include "lakebed/storage/storage.hpp"

namespace lakebed {

class Registration;

// One attempt at a commit, complete but for the step that makes it visible. A format subclasses it to keep what the
// next attempt, or `Format::Published`, can use again.
struct PreparedCommit {
  virtual ~PreparedCommit() = default;

  // The version that the branch will be at.
  std::optional<Version> version;
  // The log entry or metadata file to create, and its content. Nothing has been written there yet.
  std::string path;
  std::string bytes;
  // The metadata file that it follows; empty for a new table.
  std::string base_path;
  // Only when the registration asks for them: the commit as JSON arrays of Iceberg REST requirements and updates.
  std::string requirements;
  std::string updates;
  // Null for a table that is committed to by path.
  std::shared_ptr<Registration> registration;

  // Every file of the format's own that this attempt refers to and that is not committed yet, such as deletion vectors
  // and manifests. The commit loop syncs them, and deletes them once it knows that no attempt that landed needs them.
  std::vector<std::string> written;
};

// Makes prepared commits visible.
class Publisher {
 public:
  virtual ~Publisher() = default;

  // Whether `Publish` takes several commits, all or none.
  virtual bool IsAtomicAcrossTables() const = 0;
  // If it throws, nothing was published.
  virtual Outcome Publish(std::span<const PreparedCommit* const> commits) = 0;
};

// A table's entry in a SQL or REST catalog, which alone says what its current metadata is.
class Registration {
 public:
  struct Pointer {
    std::string metadata_path;
    // The file's content, where the catalog sent it along.
    std::optional<std::string> metadata_json;
  };

  virtual ~Registration() = default;

  // Nothing when the catalog has no such table.
  virtual std::optional<Pointer> Load() = 0;
  // Whether the catalog writes the metadata file itself, from `requirements` and `updates`.
  virtual bool TakesUpdates() const = 0;
  // The same object for every table of one catalog.
  virtual Publisher& publisher() = 0;
};

}  // namespace lakebed
