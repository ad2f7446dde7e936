#pragma once

#include <functional>
#include <memory>
#include <string>

#include "lakebed/storage/runtime.hpp"
#include "lakebed/table/format.hpp"

namespace lakebed {

class LeaseKeeper;
std::shared_ptr<LeaseKeeper> NewLeaseKeeper();

// A table that was opened, or a place where one can be created.
struct Table {
  Runtime& runtime;
  std::shared_ptr<Format> format;
  // For messages: as the user would name it.
  std::string name;
  // Null for a table that is committed to by path.
  std::shared_ptr<Registration> registration;
  // Nothing may be written, not even a lease.
  bool read_only = false;
  // Whether a DROP has closed the table's log with a tombstone, which the format takes for damage. May be empty.
  std::function<bool()> is_dropped;
  // Whether a DROP came between the base and a commit that was published on it all the same. May be empty.
  std::function<bool(const Snapshot& base, const PreparedCommit& commit)> was_dropped_before;
  // Called once the commit that creates the table has landed. If it throws, that commit's files must stay. May be
  // empty.
  std::function<void()> on_created;
  std::shared_ptr<LeaseKeeper> leases = NewLeaseKeeper();

  // Use this in place of `Format::Latest`: it is also null for a table that is being dropped.
  SnapshotPtr Latest(const std::string& branch = "") const;
};

using TablePtr = std::shared_ptr<const Table>;

}  // namespace lakebed
