#pragma once

#include <span>

#include "lakebed/model/change.hpp"

namespace lakebed {

// The name of a commit whose statements were of different kinds. Its parameter `operations` lists them.
inline constexpr const char* kTransactionOperation = "TRANSACTION";

// One history entry for a transaction's statements. Metrics are summed, and the different values of a parameter are
// joined by "; ".
Operation JoinOperations(std::span<const Operation> operations);

}  // namespace lakebed
