#include "lakebed/storage/chores.hpp"

#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <list>
#include <thread>
#include <tuple>
#include <utility>

namespace lakebed {

class ChoreThread::Worker {
 public:
  using Works = std::list<std::function<void()>>;

  Worker() : thread_([this] { Run(); }) {}
  ~Worker() {
    {
      const std::lock_guard lock(mutex_);
      is_ending_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }

  bool IsOfThisProcess() const { return process_ == getpid(); }

  Works::iterator Add(std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    return works_.insert(works_.end(), std::move(work));
  }

  void Remove(Works::iterator work) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return running_ != &*work; });
    works_.erase(work);
  }

 private:
  void Run() {
    std::unique_lock lock(mutex_);
    while (!changed_.wait_for(lock, std::chrono::milliseconds(kChorePeriod), [&] { return is_ending_; })) {
      for (const std::function<void()>& work : works_) {
        running_ = &work;
        lock.unlock();
        work();
        lock.lock();
        running_ = nullptr;
        changed_.notify_all();
      }
    }
  }

  const pid_t process_ = getpid();
  std::mutex mutex_;
  std::condition_variable changed_;
  Works works_;
  const std::function<void()>* running_ = nullptr;
  bool is_ending_ = false;
  std::thread thread_;
};

class ChoreThread::Entry : public Chore {
 public:
  Entry(Worker& worker, std::function<void()> work) : worker_(worker), work_(worker.Add(std::move(work))) {}
  ~Entry() override {
    if (worker_.IsOfThisProcess()) worker_.Remove(work_);
  }

 private:
  Worker& worker_;
  Worker::Works::iterator work_;
};

ChoreThread::ChoreThread() = default;

ChoreThread::~ChoreThread() { ForgetParents(); }

// Destroying it would wait for a thread that a fork has not copied.
void ChoreThread::ForgetParents() {
  if (worker_ && !worker_->IsOfThisProcess()) std::ignore = worker_.release();
}

std::unique_ptr<Chore> ChoreThread::Add(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  ForgetParents();
  if (!worker_) worker_ = std::make_unique<Worker>();
  return std::make_unique<Entry>(*worker_, std::move(work));
}

}  // namespace lakebed
