#pragma once

#include <chrono>
#include <mutex>

#include "duckdb/common/progress_bar/progress_bar_display.hpp"
#include "duckdb/main/client_context.hpp"
#include "lakebed/table/inventory.hpp"

namespace lakebed::sql {

// Draws the connection's progress bar for work that is no query plan. DuckDB draws its own between tasks, and a
// command is a single task.
class ProgressMeter {
 public:
  explicit ProgressMeter(duckdb::ClientContext& context) : context_(context) {}
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;
  ~ProgressMeter();

  // It throws when the statement is interrupted, and must not outlive this.
  ProgressSink Sink() {
    return [this](double share) { Show(share); };
  }

 private:
  using Clock = std::chrono::steady_clock;

  void Show(double share);

  duckdb::ClientContext& context_;
  const Clock::time_point start_ = Clock::now();
  std::mutex mutex_;
  Clock::time_point shown_;
  duckdb::unique_ptr<duckdb::ProgressBarDisplay> display_;
};

}  // namespace lakebed::sql
