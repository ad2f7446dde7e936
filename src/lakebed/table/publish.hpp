#pragma once

#include <span>
#include <string>

#include "lakebed/table/table.hpp"

namespace lakebed {

// A prepared commit, with the state that it follows: null if it creates the table.
struct Attempt {
  const Table& table;
  const Snapshot* base;
  const PreparedCommit& commit;
};

struct Landing {
  Outcome outcome = Outcome::kLost;
  // The outcome was unknown for a time, so nothing that the attempts refer to may be deleted.
  bool was_in_doubt = false;
  // Why the outcome is still unknown.
  std::string trouble;
};

// Publishes the attempts, which share one publisher, and finds out how that ended. If it throws, nothing landed.
Landing Land(std::span<const Attempt> attempts);

}  // namespace lakebed
