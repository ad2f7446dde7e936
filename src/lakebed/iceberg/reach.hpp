#pragma once

#include <functional>
#include <vector>

#include "lakebed/iceberg/table_state.hpp"
#include "lakebed/storage/runtime.hpp"
#include "lakebed/table/inventory.hpp"

namespace lakebed::iceberg {

// Notes in the inventory every file that the versions reach, and what cannot be read on the way. Each manifest is read
// once, however many snapshots share it. Only live entries count: a DELETED one says nothing of who else needs a file.
void NoteReach(Runtime& runtime, const TableState& state, const std::vector<KnownVersion>& versions,
               const InventoryRequest& request, Inventory& inventory);

}  // namespace lakebed::iceberg
