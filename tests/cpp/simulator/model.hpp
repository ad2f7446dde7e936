#pragma once

#include <map>
#include <optional>
#include <ostream>

#include "lakebed/table/snapshot.hpp"
#include "support/toy_engine.hpp"

namespace lakebed::test {

inline constexpr const char* kSimulatedApp = "app";
inline constexpr const char* kCleanUpMessage = "clean-up";
inline constexpr const char* kCounterProperty = "counter";
inline constexpr const char* kAppendOnlyProperty = "delta.appendOnly";

// All that the simulator knows of a table at one moment, with no files, versions or transactions.
struct Model {
  bool exists = false;
  // Sorted.
  Rows rows;
  size_t columns = 0;
  bool values_required = false;
  std::optional<int64_t> batch;
  // These are not part of an old Iceberg version.
  bool append_only = false;
  int64_t counter = 0;
  int64_t identity_mark = 0;

  bool operator==(const Model&) const = default;
};

// What each version held when it was committed.
using Versions = std::map<Version, Model>;

// What the real table holds; the snapshot may be null.
Model Observe(Storage& storage, const Snapshot* snapshot);
bool SameRowsAndSchema(const Model& left, const Model& right);
std::ostream& operator<<(std::ostream& out, const Model& model);

}  // namespace lakebed::test
