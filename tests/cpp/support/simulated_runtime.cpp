#include "support/simulated_runtime.hpp"

#include "lakebed/delta/delta.hpp"
#include "lakebed/iceberg/iceberg.hpp"
#include "lakebed/parquet/file_system.hpp"

namespace lakebed::test {
namespace {

// One for all tests, because starting a database takes longer than most of them.
duckdb::DatabaseInstance& SharedDatabase() {
  static duckdb::DuckDB database = [] {
    duckdb::DBConfig config;
    config.options.maximum_threads = 1;
    return duckdb::DuckDB(nullptr, &config);
  }();
  static Runtime registered(std::make_shared<MemoryStorage>(), *database.instance);
  parquet::RegisterFileSystem(registered);
  return *database.instance;
}

}  // namespace

SimulatedRuntime::SimulatedRuntime(uint64_t seed)
    : Runtime(std::make_shared<MemoryStorage>(), SharedDatabase()), random_(seed) {
  memory().clock = [this] { return now; };
}

TablePtr SimulatedRuntime::Open(const std::string& format, const std::string& root) {
  return std::make_shared<Table>(
      Table{*this, format == "delta" ? delta::Open(*this, root) : iceberg::Open(*this, root), "t"});
}

void SimulatedRuntime::Sleep(Millis duration) {
  now += duration;
  if (on_sleep) on_sleep();
}

void SimulatedRuntime::ParallelFor(size_t count, const std::function<void(size_t)>& work, bool waits) {
  for (size_t index = 0; index < count; ++index) work(index);
}

}  // namespace lakebed::test
