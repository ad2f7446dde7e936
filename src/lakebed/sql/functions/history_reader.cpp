#include "lakebed/sql/functions/history_reader.hpp"

#include <utility>

namespace lakebed::sql {

HistoryReader::HistoryReader(std::shared_ptr<Format> format, SnapshotPtr head)
    : visitor_([this, format = std::move(format), head = std::move(head)] { Visit(*format, *head); }) {}

HistoryReader::~HistoryReader() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }
  changed_.notify_all();
  visitor_.join();
}

std::vector<CommitRecord> HistoryReader::Next(size_t count) {
  std::unique_lock lock(mutex_);
  wanted_ = count;
  changed_.notify_all();
  changed_.wait(lock, [&] { return finished_ || batch_.size() == wanted_; });
  if (failure_) std::rethrow_exception(failure_);
  wanted_ = 0;
  return std::exchange(batch_, {});
}

bool HistoryReader::AwaitDemand(std::unique_lock<std::mutex>& lock) {
  changed_.wait(lock, [&] { return closed_ || batch_.size() < wanted_; });
  return !closed_;
}

void HistoryReader::Visit(Format& format, const Snapshot& head) {
  // Held while reading too, since the reader has nothing to do but wait.
  std::unique_lock lock(mutex_);
  try {
    if (AwaitDemand(lock)) {
      format.VisitHistory(head, [&](CommitRecord record) {
        batch_.push_back(std::move(record));
        if (batch_.size() == wanted_) changed_.notify_all();
        return AwaitDemand(lock);
      });
    }
  } catch (...) {
    failure_ = std::current_exception();
  }
  finished_ = true;
  changed_.notify_all();
}

}  // namespace lakebed::sql
