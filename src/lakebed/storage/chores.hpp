#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "lakebed/storage/runtime.hpp"

namespace lakebed {

// The thread behind `Runtime::Repeat`. It starts with the first chore, and outlives them all. A forked process starts
// one of its own, and does none of its parent's chores.
class ChoreThread {
 public:
  ChoreThread();
  ~ChoreThread();

  std::unique_ptr<Chore> Add(std::function<void()> work);

 private:
  class Worker;
  class Entry;

  void ForgetParents();

  std::mutex mutex_;
  std::unique_ptr<Worker> worker_;
};

}  // namespace lakebed
