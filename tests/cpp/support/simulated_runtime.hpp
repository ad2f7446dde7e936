#pragma once

#include <duckdb.hpp>
#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "lakebed/table/table.hpp"
#include "support/memory_storage.hpp"

namespace lakebed::test {

// A runtime over a store in memory, with one thread, seeded randomness and a clock that only moves when it is told to.
class SimulatedRuntime : public Runtime {
 public:
  explicit SimulatedRuntime(uint64_t seed = 0);

  MemoryStorage& memory() const { return static_cast<MemoryStorage&>(storage()); }
  // As a new process would open it. The format is `delta` or `iceberg`.
  TablePtr Open(const std::string& format, const std::string& root);

  Millis Now() override { return now; }
  void Sleep(Millis duration) override;
  uint64_t Random() override { return random_(); }
  void ParallelFor(size_t count, const std::function<void(size_t)>& work, bool waits) override;
  std::unique_ptr<Chore> Repeat(std::function<void()> work) override;
  // As on a store that several machines share, nobody can tell whether a process has ended.
  std::string ProcessName() override { return ""; }

  // Does each chore once. Nothing else does them.
  void DoChores();

  Millis now = 1'800'000'000'000;
  std::function<void()> on_sleep;

 private:
  std::mt19937_64 random_;
  std::vector<std::weak_ptr<std::function<void()>>> chores_;
};

}  // namespace lakebed::test
