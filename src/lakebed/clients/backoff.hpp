#pragma once

#include <chrono>

#include "lakebed/catalog/http.hpp"

namespace lakebed {

// Whether a request that got this status, or 0 for no reply, may have been carried out without our hearing of it.
inline bool LeavesDoubt(int status) { return status == 0 || (status >= 500 && status != 501); }

// Waits longer and longer between the attempts at one request. Each method returns false when it is time to give up.
class Backoff {
 public:
  bool WaitForBusyStore();
  bool WaitForSilentStore();
  // Also false for a success, and for a failure that is final.
  bool WaitAfter(const HttpReply& reply);

 private:
  bool WaitWithin(std::chrono::seconds patience);

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  int failures_ = 0;
};

}  // namespace lakebed
