#pragma once

#include <chrono>
#include <memory>

#include "lakebed/storage/storage.hpp"

namespace lakebed {

// The machine's own file systems. `turn_patience` is how long a writer waits for those ahead before it races them.
std::shared_ptr<Storage> NewLocalStorage(std::chrono::milliseconds turn_patience = std::chrono::seconds(10));

}  // namespace lakebed
