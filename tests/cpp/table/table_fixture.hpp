#pragma once

#include <functional>
#include <string>
#include <utility>

#include "support/error_matchers.hpp"
#include "support/simulated_runtime.hpp"
#include "support/toy_engine.hpp"

namespace lakebed::test {

// A transaction in a process of its own.
struct Writer {
  explicit Writer(TablePtr table) : transaction(std::move(table)), engine(transaction) {}

  CommitResult Commit(const std::string& operation = "WRITE", const std::string& user = "") {
    transaction.RecordOperation({.name = operation, .user = user});
    return transaction.Commit();
  }

  Transaction transaction;
  ToyEngine engine;
};

// A table in memory, of the format that is the test's parameter, with the keys 1, 2 and 3 in one file.
class TableFixture : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    Writer creator = Begin();
    creator.transaction.SetMetadata(ToyMetadata());
    creator.engine.Insert({{1}, {2}, {3}});
    creator.Commit();
  }

  TablePtr Open() { return runtime.Open(GetParam(), root); }
  Writer Begin() { return Writer(Open()); }
  CommitResult Commit(const std::function<void(ToyEngine&)>& statements, const std::string& operation = "WRITE",
                      const std::string& user = "") {
    Writer writer = Begin();
    statements(writer.engine);
    return writer.Commit(operation, user);
  }
  void Append(int64_t key) {
    Commit([&](ToyEngine& engine) { engine.Insert({{key}}); });
  }
  void Alter(const std::function<void(TableMetadata&)>& alter) {
    Commit([&](ToyEngine& engine) { engine.Alter(alter); }, "ALTER");
  }
  std::vector<int64_t> Keys() {
    std::vector<int64_t> keys;
    for (const Row& row : ReadRows(store, *Open()->Latest())) keys.push_back(row.key);
    return keys;
  }
  // Calls `hook` in place of the next such call's fault, once.
  void AtNext(Call wanted, std::function<Fault()> hook) {
    store.before_call = [wanted, hook = std::move(hook), is_due = true](Call call, const std::string&) mutable {
      return call == wanted && std::exchange(is_due, false) ? hook() : Fault::kNone;
    };
  }

  SimulatedRuntime runtime;
  MemoryStorage& store = runtime.memory();
  std::string root = "memory://bucket/t";
};

#define LAKEBED_ON_BOTH_FORMATS(Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("delta", "iceberg"), [](const auto& info) { return info.param; })

}  // namespace lakebed::test
