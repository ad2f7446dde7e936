#include "support/simulated_runtime.hpp"

#include "lakebed/delta/delta.hpp"
#include "lakebed/iceberg/iceberg.hpp"
#include "lakebed/parquet/file_system.hpp"

namespace lakebed::test {
namespace {

// One for all tests, because starting a database takes longer than most of them. It is never closed: at exit
// DuckDB would use a thread-local value that is already destroyed.
duckdb::DatabaseInstance& SharedDatabase() {
  static const duckdb::DuckDB& database = *[] {
    duckdb::DBConfig config;
    config.options.maximum_threads = 1;
    return new duckdb::DuckDB(nullptr, &config);
  }();
  static Runtime registered(std::make_shared<MemoryStorage>(), *database.instance);
  parquet::RegisterFileSystem(registered);
  return *database.instance;
}

struct SimulatedChore : Chore {
  std::shared_ptr<std::function<void()>> work;
};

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

std::unique_ptr<Chore> SimulatedRuntime::Repeat(std::function<void()> work) {
  auto chore = std::make_unique<SimulatedChore>();
  chore->work = std::make_shared<std::function<void()>>(std::move(work));
  chores_.push_back(chore->work);
  return chore;
}

void SimulatedRuntime::DoChores() {
  for (const auto& chore : std::vector(chores_)) {
    if (const auto work = chore.lock()) (*work)();
  }
}

}  // namespace lakebed::test
