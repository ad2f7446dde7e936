#include "lakebed/clients/backoff.hpp"

#include <algorithm>
#include <thread>

#include "lakebed/storage/system.hpp"

namespace lakebed {
namespace {

// A store that answers may just be busy. One that does not is more likely a wrong address, and the user is waiting.
constexpr std::chrono::seconds kBusyPatience{20};
constexpr std::chrono::seconds kSilencePatience{3};
constexpr int kLeastAttempts = 3;
constexpr int64_t kFirstWaitMs = 10;
constexpr int64_t kLongestWaitMs = 1'000;

}  // namespace

bool Backoff::WaitForBusyStore() { return WaitWithin(kBusyPatience); }
bool Backoff::WaitForSilentStore() { return WaitWithin(kSilencePatience); }

bool Backoff::WaitAfter(const HttpReply& reply) {
  if (reply.status == 0) {
    return !reply.is_hopeless && WaitForSilentStore();
  }
  return (LeavesDoubt(reply.status) || reply.status == 408 || reply.status == 429) && WaitForBusyStore();
}

bool Backoff::WaitWithin(std::chrono::seconds patience) {
  if (++failures_ >= kLeastAttempts && std::chrono::steady_clock::now() - start_ > patience) {
    return false;
  }
  const int64_t ceiling = std::min(kLongestWaitMs, kFirstWaitMs << std::min(failures_ - 1, 20));
  std::this_thread::sleep_for(std::chrono::milliseconds(ceiling / 2 + SystemRandom() % (ceiling / 2)));
  return true;
}

}  // namespace lakebed
