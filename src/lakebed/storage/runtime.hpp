#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "lakebed/storage/storage.hpp"

namespace duckdb {
class DatabaseInstance;
}  // namespace duckdb

namespace lakebed {

class ChoreThread;

inline constexpr Millis kChorePeriod = 250;

// Work that is repeated in the background. Destroying it ends that, and waits for a round that is under way.
class Chore {
 public:
  virtual ~Chore() = default;
};

// What Lakebed takes from the outside world, so that a test can replace all of it. It outlives every table opened on
// it. The base class is the real thing. Safe to share between threads.
class Runtime {
 public:
  Runtime(std::shared_ptr<Storage> storage, duckdb::DatabaseInstance& database);
  virtual ~Runtime();

  // Serves every path, whatever its scheme.
  Storage& storage() const { return *storage_; }
  // Reads and writes Parquet.
  duckdb::DatabaseInstance& database() const { return database_; }

  virtual Millis Now();
  virtual void Sleep(Millis duration);
  // Unpredictable, also after a fork.
  virtual uint64_t Random();
  // Calls `work(0)` to `work(count - 1)` on several threads, this one included, and rethrows the first failure. May
  // be nested. `waits` says that the work mostly waits for a store, so that more threads than cores are worth it.
  virtual void ParallelFor(size_t count, const std::function<void(size_t)>& work, bool waits = false);
  // Calls `work`, which must not throw, every `kChorePeriod` on a thread that all chores share.
  virtual std::unique_ptr<Chore> Repeat(std::function<void()> work);
  // A name by which other processes of this machine can tell whether this one has ended. May be empty.
  virtual std::string ProcessName();
  // Nothing for a process that cannot be seen from here.
  virtual std::optional<bool> IsRunning(const std::string& process_name);

  // A version 4 UUID with dashes, made from `Random`.
  std::string NewUuid();

 private:
  std::shared_ptr<Storage> storage_;
  duckdb::DatabaseInstance& database_;
  std::unique_ptr<ChoreThread> chores_;
};

}  // namespace lakebed
