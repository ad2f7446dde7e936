#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lakebed/table/inventory.hpp"
#include "lakebed/table/table.hpp"

namespace lakebed {

struct Finding {
  // The newest version that needs the file.
  std::optional<Version> version;
  std::string path;
  std::string text;
};

// Reads every file that a retained version needs. At most one finding for a file, in the order of their paths.
std::vector<Finding> Verify(const Table& table, const ProgressSink& progress);

}  // namespace lakebed
