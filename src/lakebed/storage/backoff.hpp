#pragma once

#include <chrono>

#include "lakebed/storage/http.hpp"

namespace lakebed {

// Waits longer and longer between the attempts at one request. Each method returns false when it is time to give up.
class Backoff {
 public:
  // For a server that says that it is busy.
  bool WaitLong();
  // For a failure that more likely stays, such as silence at a wrong address, since the user is waiting.
  bool WaitBriefly();
  // Also false for a success, and for a failure that is final. Obeys Retry-After.
  bool WaitAfter(const HttpReply& reply);

 private:
  bool WaitWithin(std::chrono::seconds patience, std::chrono::seconds at_least = {});

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  int failures_ = 0;
};

}  // namespace lakebed
