#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "lakebed/table/table.hpp"

namespace lakebed::sql {

// Hands out a table's history in batches, newest first, reading no more of it than is asked for. A format pushes its
// commits and a scan pulls, so the format's visit waits on a thread of its own between batches.
class HistoryReader {
 public:
  HistoryReader(std::shared_ptr<Format> format, SnapshotPtr head);
  ~HistoryReader();

  // The next `count` commits, which is at least 1, or fewer at the end.
  std::vector<CommitRecord> Next(size_t count);

 private:
  void Visit(Format& format, const Snapshot& head);
  // Returns false when no more will be asked for.
  bool AwaitDemand(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<CommitRecord> batch_;
  size_t wanted_ = 0;
  bool closed_ = false;
  bool finished_ = false;
  std::exception_ptr failure_;
  std::thread visitor_;
};

}  // namespace lakebed::sql
