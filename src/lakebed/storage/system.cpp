#include "lakebed/storage/system.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

#include "lakebed/model/error.hpp"

namespace lakebed {
namespace {

constexpr size_t kWaitingThreads = 32;

// How many threads of the enclosing calls work beside this one. Nested calls divide the limit among themselves.
thread_local size_t enclosing_threads = 1;

size_t UsableCores() {
  static const size_t cores = [] {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof(set), &set) == 0 ? CPU_COUNT(&set) : std::thread::hardware_concurrency();
  }();
  return cores;
}

}  // namespace

void RunInParallel(size_t count, const std::function<void(size_t)>& work, bool waits) {
  const size_t outer = enclosing_threads;
  const size_t limit = waits ? std::max(kWaitingThreads, UsableCores()) : UsableCores();
  const size_t threads = std::max<size_t>(1, std::min(count, limit / outer));
  // One wait beside other work takes no threads from that work.
  const size_t sharers = waits && count == 2 ? 1 : threads;

  std::atomic<size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto drain = [&] {
    enclosing_threads = outer * sharers;
    try {
      for (size_t index = next++; index < count && !failed; index = next++) {
        work(index);
      }
    } catch (...) {
      if (!failed.exchange(true)) {
        failure = std::current_exception();
      }
    }
    enclosing_threads = outer;
  };

  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 < threads && next < count) {
      helpers.emplace_back(drain);
    }
  } catch (const std::system_error&) {
    // The system has no more threads to give. Those that started do all the work.
  }
  drain();
  helpers.clear();
  if (failure) {
    std::rethrow_exception(failure);
  }
}

uint64_t SystemRandom() {
  uint64_t value = 0;
  if (getentropy(&value, sizeof(value)) != 0) {
    throw Error(ErrorKind::kStorage, "The system gives no random numbers: ", std::generic_category().message(errno));
  }
  return value;
}

}  // namespace lakebed
