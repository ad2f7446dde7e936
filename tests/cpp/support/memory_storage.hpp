#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "lakebed/storage/storage.hpp"
#include "support/memory_disk.hpp"

namespace lakebed::test {

enum class Call : uint8_t {
  kRead,
  kReadAt,
  kStat,
  kList,
  kCreate,
  kAppend,
  kClose,
  kSync,
  kPublish,
  kReplace,
  kDelete
};

enum class Fault : uint8_t {
  kNone,
  kRefused,    // Nothing happens, and the call throws.
  kReplyLost,  // It happens, and the call throws or, if it publishes, says that the outcome is unknown.
  // The rest are for publishing. Any other call takes them as `kRefused`.
  kRequestLost,  // Nothing happens, and the outcome is unknown.
  kLate,         // The outcome is unknown. It happens when `DeliverLate` is called.
  kSentTwice,    // It happens, and the answer is that to a second request: lost.
  kNotSynced,    // It happens but is not durable, and the outcome is unknown.
};

// A store in memory whose calls can be made to fail, and which can lose power.
class MemoryStorage : public Storage {
 public:
  // Asked before each call. It may use the store, to play another writer, or switch to another simulated process.
  std::function<Fault(Call call, const std::string& path)> before_call;
  // The time of new files.
  std::function<Millis()> clock;
  std::function<std::unique_ptr<Turn>()> take_turn;
  bool is_remote = false;

  MemoryStorage();

  // Lets the oldest late request arrive. False if there is none.
  bool DeliverLate();
  // Also drops the late requests.
  void PowerCut(const std::function<uint64_t()>& random);
  // Another store with the same files, as durable as these, and no faults.
  std::shared_ptr<MemoryStorage> Clone() const;
  std::vector<std::string> Paths() const;
  // How many files `CreateIfAbsent` has made.
  int64_t published() const { return published_; }

  std::optional<std::string> Read(const std::string& path, int64_t limit) override;
  void ReadAt(const std::string& path, int64_t offset, std::span<char> buffer) override;
  std::optional<FileInfo> Stat(const std::string& path) override;
  void List(const std::string& directory, const ListOptions& options,
            const std::function<void(FileInfo)>& visit) override;
  std::unique_ptr<OutputFile> Create(const std::string& path) override;
  void Sync(std::span<const std::string> paths) override;
  Outcome CreateIfAbsent(const std::string& path, std::string_view bytes) override;
  void Replace(const std::string& path, std::string_view bytes) override;
  int64_t Delete(std::span<const std::string> paths) override;
  void SyncDirectory(const std::string& directory) override;
  std::unique_ptr<Turn> TakeTurn(const std::string& table_root) override { return take_turn ? take_turn() : nullptr; }
  bool IsRemote(const std::string& path) const override { return is_remote; }

 private:
  class Output;

  // Runs `effect` under the lock, unless a fault prevents it, and throws if there is one.
  void Perform(Call call, const std::string& path, const std::function<void()>& effect);
  bool Link(const std::string& path, std::string_view bytes, bool sync);

  mutable std::mutex mutex_;
  MemoryDisk disk_;
  std::vector<std::pair<std::string, std::string>> late_;
  int64_t published_ = 0;
};

}  // namespace lakebed::test
