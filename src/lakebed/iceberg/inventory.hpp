#pragma once

#include <functional>
#include <memory>

#include "lakebed/iceberg/snapshot.hpp"
#include "lakebed/table/inventory.hpp"

namespace lakebed::iceberg {

// As `Format::TakeInventory`. `latest` gives the head of the main branch as the store has it, and throws if there is
// no table.
std::unique_ptr<Inventory> TakeInventory(Runtime& runtime, std::function<SnapshotPtr()> latest,
                                         const InventoryRequest& request);

}  // namespace lakebed::iceberg
