#include "lakebed/table/operations.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "duckdb/common/string_util.hpp"
#include "lakebed/model/changed_rows.hpp"

namespace lakebed {
namespace {

// Keeps the history entry of a transaction with thousands of statements small.
constexpr size_t kMostValuesOfParameter = 50;

void NoteValue(duckdb::vector<std::string>& values, const std::string& value) {
  if (values.size() > kMostValuesOfParameter || std::ranges::find(values, value) != values.end()) return;
  values.push_back(values.size() < kMostValuesOfParameter ? value : "...");
}

}  // namespace

Operation JoinOperations(std::span<const Operation> operations) {
  if (operations.empty()) return {.name = "WRITE"};
  Operation joined{.name = operations.front().name};
  duckdb::vector<std::string> names;
  std::map<std::string, duckdb::vector<std::string>> parameters;
  for (const Operation& operation : operations) {
    NoteValue(names, operation.name);
    for (const auto& [name, value] : operation.parameters) NoteValue(parameters[name], value);
    for (const auto& [name, count] : operation.metrics) joined.metrics[name] += count;
    if (!operation.user.empty()) joined.user = operation.user;
    if (!operation.message.empty()) joined.message = operation.message;
  }
  if (names.size() > 1) {
    joined.name = kTransactionOperation;
    parameters["operations"] = names;
    // Each kind of statement counts its rows under other names.
    std::optional<int64_t> changed;
    for (const Operation& operation : operations) {
      if (const auto rows = ChangedRows(operation)) changed = changed.value_or(0) + *rows;
    }
    if (changed) joined.metrics["numOutputRows"] = *changed;
  }
  for (const auto& [name, values] : parameters) joined.parameters[name] = duckdb::StringUtil::Join(values, "; ");
  return joined;
}

}  // namespace lakebed
