#pragma once

#include <chrono>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "lakebed/storage/storage.hpp"

namespace lakebed {

// Lines up the threads and processes that write to a local table. The turn is a lock on the table's directory, which
// the kernel frees when its holder dies. Whoever is next holds a second lock, the gate, while waiting for the first,
// so that a writer who has just had a turn cannot take another before the sleepers wake.
class LocalTurns {
 public:
  explicit LocalTurns(std::chrono::milliseconds patience) : patience_(patience) {}

  // Null when the directory cannot be locked, or the writers ahead take too long.
  std::unique_ptr<Turn> Take(const std::string& table_root);

 private:
  bool IsStuck(const std::string& table_root);

  std::chrono::milliseconds patience_;
  std::mutex mutex_;
  // For each table, a wait that was given up. Until it ends, the same writer is still in the way.
  std::map<std::string, std::future<void>> given_up_;
};

}  // namespace lakebed
