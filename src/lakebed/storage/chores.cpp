#include "lakebed/storage/chores.hpp"

#include <chrono>
#include <utility>

namespace lakebed {

class ChoreThread::Entry : public Chore {
 public:
  Entry(ChoreThread& owner, Works::iterator work) : owner_(owner), work_(work) {}
  ~Entry() override { owner_.Remove(work_); }

 private:
  ChoreThread& owner_;
  Works::iterator work_;
};

ChoreThread::~ChoreThread() {
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

std::unique_ptr<Chore> ChoreThread::Add(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  if (!thread_.joinable()) thread_ = std::thread([this] { Run(); });
  return std::make_unique<Entry>(*this, works_.insert(works_.end(), std::move(work)));
}

void ChoreThread::Remove(Works::iterator work) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return running_ != &*work; });
  works_.erase(work);
}

void ChoreThread::Run() {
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

}  // namespace lakebed
