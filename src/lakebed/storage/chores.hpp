#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "lakebed/storage/runtime.hpp"

namespace lakebed {

// The thread behind `Runtime::Repeat`. It starts with the first chore, and outlives them all.
class ChoreThread {
 public:
  ChoreThread() = default;
  ChoreThread(const ChoreThread&) = delete;
  ChoreThread& operator=(const ChoreThread&) = delete;
  ~ChoreThread();

  std::unique_ptr<Chore> Add(std::function<void()> work);

 private:
  class Entry;
  using Works = std::list<std::function<void()>>;

  void Run();
  void Remove(Works::iterator work);

  std::mutex mutex_;
  std::condition_variable changed_;
  Works works_;
  const std::function<void()>* running_ = nullptr;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace lakebed
