#include "lakebed/sql/upkeep/progress_meter.hpp"

#include "duckdb/common/progress_bar/progress_bar.hpp"
#include "duckdb/main/client_config.hpp"

namespace lakebed::sql {

ProgressMeter::~ProgressMeter() {
  if (display_) display_->Finish();
}

void ProgressMeter::Show(double share) {
  constexpr std::chrono::milliseconds kRedrawPeriod(100);
  context_.InterruptCheck();
  const duckdb::ClientConfig& config = context_.config;
  if (!config.enable_progress_bar || !config.print_progress_bar) return;
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (now - start_ < std::chrono::milliseconds(config.wait_time) || now - shown_ < kRedrawPeriod) return;
  shown_ = now;
  if (!display_) {
    display_ =
        config.display_create_func ? config.display_create_func() : duckdb::ProgressBar::DefaultProgressBarDisplay();
  }
  if (display_) display_->Update(100 * share);
}

}  // namespace lakebed::sql
