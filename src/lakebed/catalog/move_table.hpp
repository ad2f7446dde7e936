#pragma once

#include <string>

#include "lakebed/catalog/formats.hpp"

namespace lakebed {

// Moves a table to another folder, in one step as its readers see it. Dropped tables' files stay where they are in
// both folders. Refuses, with the remedy, unless the table is a local Delta table that nobody is using.
void MoveTable(Runtime& runtime, const FormatKind& kind, const std::string& from, const std::string& to);

}  // namespace lakebed
