#include "lakebed/storage/backoff.hpp"

#include <algorithm>
#include <charconv>
#include <thread>

#include "lakebed/storage/system.hpp"

namespace lakebed {
namespace {

constexpr std::chrono::seconds kLongPatience{20};
constexpr std::chrono::seconds kBriefPatience{3};
constexpr int kLeastAttempts = 3;
constexpr int64_t kFirstWaitMs = 10;
constexpr int64_t kLongestWaitMs = 1'000;

// Zero unless the server gave a number of seconds.
std::chrono::seconds RequestedPause(const HttpReply& reply) {
  int seconds = 0;
  if (const auto header = reply.headers.find("retry-after"); header != reply.headers.end()) {
    std::from_chars(header->second.data(), header->second.data() + header->second.size(), seconds);
  }
  return std::chrono::seconds(seconds);
}

}  // namespace

bool Backoff::WaitLong() { return WaitWithin(kLongPatience); }
bool Backoff::WaitBriefly() { return WaitWithin(kBriefPatience); }

bool Backoff::WaitAfter(const HttpReply& reply) {
  if (reply.status == 0) {
    return !reply.is_hopeless && WaitBriefly();
  }
  return (LeavesDoubt(reply.status) || reply.status == 429) && WaitWithin(kLongPatience, RequestedPause(reply));
}

bool Backoff::WaitWithin(std::chrono::seconds patience, std::chrono::seconds at_least) {
  if (++failures_ >= kLeastAttempts && std::chrono::steady_clock::now() - start_ > patience) {
    return false;
  }
  const int64_t ceiling = std::min(kLongestWaitMs, kFirstWaitMs << std::min(failures_ - 1, 20));
  const std::chrono::milliseconds wait(ceiling / 2 + SystemRandom() % (ceiling / 2));
  std::this_thread::sleep_for(std::max<std::chrono::milliseconds>(wait, std::min(at_least, patience)));
  return true;
}

}  // namespace lakebed
