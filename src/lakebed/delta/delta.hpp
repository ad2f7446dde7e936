#pragma once

#include <memory>
#include <string>

#include "lakebed/storage/runtime.hpp"
#include "lakebed/table/format.hpp"

namespace lakebed::delta {

// Whether the folder holds a Delta table. Reads as little as it can.
bool IsTable(Runtime& runtime, const std::string& root);

// Reads nothing yet; the table need not exist.
std::shared_ptr<Format> Open(Runtime& runtime, std::string root);

}  // namespace lakebed::delta
