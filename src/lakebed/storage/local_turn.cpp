#include "lakebed/storage/local_turn.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "lakebed/storage/descriptor.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

class DirectoryLock {
 public:
  explicit DirectoryLock(std::string path) : directory_(std::move(path), O_RDONLY | O_DIRECTORY) {}
  // Closing would not be enough: a child that was forked meanwhile shares the lock.
  ~DirectoryLock() {
    if (held_) {
      flock(directory_.number(), LOCK_UN);
    }
  }

  // False only when someone else holds it. A directory that is missing or cannot be locked stops nobody.
  bool TryPass() {
    held_ = directory_ && flock(directory_.number(), LOCK_EX | LOCK_NB) == 0;
    return held_ || !directory_ || errno != EWOULDBLOCK;
  }
  void Wait() { held_ = directory_ && TEMP_FAILURE_RETRY(flock(directory_.number(), LOCK_EX)) == 0; }
  bool is_held() const { return held_; }

 private:
  Descriptor directory_;
  bool held_ = false;
};

class LocalTurn : public Turn {
 public:
  explicit LocalTurn(std::shared_ptr<DirectoryLock> lock) : lock_(std::move(lock)) {}

 private:
  std::shared_ptr<DirectoryLock> lock_;
};

// Whoever has a turn may take it that no other writer of this machine is at work.
std::unique_ptr<Turn> TurnOf(std::shared_ptr<DirectoryLock> lock) {
  return lock->is_held() ? std::make_unique<LocalTurn>(std::move(lock)) : nullptr;
}

}  // namespace

std::unique_ptr<Turn> LocalTurns::Take(const std::string& table_root) {
  const std::string gate_path = JoinPath(table_root, kOwnFolder);
  auto lock = std::make_shared<DirectoryLock>(table_root);
  if (DirectoryLock gate(gate_path); gate.TryPass() && lock->TryPass()) {
    return TurnOf(std::move(lock));
  }
  if (IsStuck(table_root)) {
    return nullptr;
  }

  // flock has no timeout, so a thread waits in our place. If we give up, it lets go of the lock as soon as it has it.
  mkdir(gate_path.c_str(), 0777);
  std::promise<void> arrival;
  std::future<void> arrived = arrival.get_future();
  std::thread([gate_path, lock, arrival = std::move(arrival)]() mutable {
    DirectoryLock gate(gate_path);
    gate.Wait();
    lock->Wait();
    lock.reset();
    arrival.set_value();
  }).detach();
  if (arrived.wait_for(patience_) == std::future_status::ready) {
    return TurnOf(std::move(lock));
  }
  const std::lock_guard guard(mutex_);
  given_up_.insert_or_assign(table_root, std::move(arrived));
  return nullptr;
}

bool LocalTurns::IsStuck(const std::string& table_root) {
  const std::lock_guard guard(mutex_);
  std::erase_if(given_up_, [](const auto& entry) {
    return entry.second.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  return given_up_.contains(table_root);
}

}  // namespace lakebed
