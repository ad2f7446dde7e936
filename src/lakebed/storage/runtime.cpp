#include "lakebed/storage/runtime.hpp"

#include <chrono>
#include <thread>
#include <utility>

#include "duckdb/common/types/uuid.hpp"
#include "lakebed/storage/chores.hpp"
#include "lakebed/storage/process.hpp"
#include "lakebed/storage/system.hpp"

namespace lakebed {

Runtime::Runtime(std::shared_ptr<Storage> storage, duckdb::DatabaseInstance& database)
    : storage_(std::move(storage)), database_(database), chores_(std::make_unique<ChoreThread>()) {}

Runtime::~Runtime() = default;

Millis Runtime::Now() {
  const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(since_epoch).count();
}

void Runtime::Sleep(Millis duration) { std::this_thread::sleep_for(std::chrono::milliseconds(duration)); }

uint64_t Runtime::Random() { return SystemRandom(); }

void Runtime::ParallelFor(size_t count, const std::function<void(size_t)>& work, bool waits) {
  RunInParallel(count, work, waits);
}

std::unique_ptr<Chore> Runtime::Repeat(std::function<void()> work) { return chores_->Add(std::move(work)); }

std::string Runtime::ProcessName() { return NameOfThisProcess(); }

std::optional<bool> Runtime::IsRunning(const std::string& process_name) { return IsProcessRunning(process_name); }

std::string Runtime::NewUuid() {
  const uint64_t with_version = (Random() & ~uint64_t{0xF000}) | 0x4000;
  const uint64_t with_variant = (Random() >> 2) | (uint64_t{1} << 63);
  return duckdb::UUID::ToString(duckdb::hugeint_t(static_cast<int64_t>(with_version), with_variant));
}

}  // namespace lakebed
