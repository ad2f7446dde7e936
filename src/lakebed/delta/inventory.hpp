#pragma once

#include <memory>

#include "lakebed/delta/log.hpp"
#include "lakebed/table/inventory.hpp"

namespace lakebed::delta {

// As `Format::TakeInventory`. The log must outlive the result.
std::unique_ptr<Inventory> TakeInventory(Log& log, const InventoryRequest& request);

}  // namespace lakebed::delta
