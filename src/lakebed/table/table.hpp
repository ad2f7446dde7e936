#pragma once

#include <memory>
#include <string>

#include "lakebed/storage/runtime.hpp"
#include "lakebed/table/format.hpp"

namespace lakebed {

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
};

using TablePtr = std::shared_ptr<const Table>;

}  // namespace lakebed
