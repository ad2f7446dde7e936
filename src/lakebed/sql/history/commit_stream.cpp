#include "lakebed/sql/history/commit_stream.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <limits>
#include <mutex>
#include <thread>
#include <utility>

#include "lakebed/model/error.hpp"

namespace lakebed::sql {
namespace {

// Batches start small, in case a LIMIT further up wants few rows, and then grow.
constexpr int64_t kFirstHistoryBatch = 32;

// A format pushes its commits and a scan pulls, so the format's visit waits on a thread of its own between batches.
class HistoryReader {
 public:
  HistoryReader(std::shared_ptr<Format> format, SnapshotPtr head)
      : visitor_([this, format = std::move(format), head = std::move(head)] { Visit(*format, *head); }) {}

  ~HistoryReader() {
    {
      const std::lock_guard lock(mutex_);
      closed_ = true;
    }
    changed_.notify_all();
    visitor_.join();
  }

  // The next `count` commits, which is at least 1, or fewer at the end.
  std::vector<CommitRecord> Next(size_t count) {
    std::unique_lock lock(mutex_);
    wanted_ = count;
    batch_.reserve(count);
    changed_.notify_all();
    changed_.wait(lock, [&] { return finished_ || batch_.size() == wanted_; });
    if (failure_) std::rethrow_exception(failure_);
    wanted_ = 0;
    return std::exchange(batch_, {});
  }

 private:
  // Returns false when no more will be asked for.
  bool AwaitDemand(std::unique_lock<std::mutex>& lock) {
    changed_.wait(lock, [&] { return closed_ || batch_.size() < wanted_; });
    return !closed_;
  }

  void Visit(Format& format, const Snapshot& head) {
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

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<CommitRecord> batch_;
  size_t wanted_ = 0;
  bool closed_ = false;
  bool finished_ = false;
  std::exception_ptr failure_;
  std::thread visitor_;
};

}  // namespace

NextRows StreamCommits(OpenTable& table, std::optional<int64_t> limit,
                       std::function<void(Commits, duckdb::DataChunk&)> fill) {
  if (limit && *limit < 0) throw Error(ErrorKind::kInvalidInput, "The number of commits to list cannot be negative");
  const SnapshotPtr& head = table.transaction().base();
  const auto reader = head ? std::make_shared<HistoryReader>(table.table().format, head) : nullptr;
  return [reader, fill = std::move(fill), left = limit.value_or(std::numeric_limits<int64_t>::max()),
          batch = kFirstHistoryBatch](duckdb::DataChunk& rows) mutable {
    if (!reader || left == 0) return;
    const std::vector<CommitRecord> commits = reader->Next(std::min(left, batch));
    if (!commits.empty()) fill(commits, rows);
    left -= std::ssize(commits);
    batch = std::min<int64_t>(batch * 4, STANDARD_VECTOR_SIZE);
  };
}

}  // namespace lakebed::sql
