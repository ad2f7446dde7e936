#include "lakebed/ui/database.hpp"

#include <algorithm>
#include <chrono>
#include <future>

#include "duckdb/main/client_context.hpp"
#include "duckdb/main/query_result.hpp"

namespace lakebed::ui {
namespace {

constexpr size_t kMostKeptResults = 8;
constexpr std::chrono::milliseconds kPatience(50);

std::unique_lock<std::recursive_timed_mutex> AwaitTurn(std::recursive_timed_mutex& mutex, const Request& request) {
  std::unique_lock lock(mutex, std::defer_lock);
  while (!lock.try_lock_for(kPatience)) {
    if (request.IsAbandoned()) throw duckdb::InterruptException();
  }
  return lock;
}

}  // namespace

Result Queries::Run(const Request& request, const std::string& sql) {
  const auto turn = AwaitTurn(mutex_, request);
  auto running = std::async(std::launch::async, [&] { return connection_.Query(sql); });
  while (running.wait_for(kPatience) == std::future_status::timeout) {
    if (request.IsAbandoned()) connection_.Interrupt();
  }
  const auto answer = running.get();
  answer->ThrowIfError();

  Result result{.names = duckdb::IdentifiersToStrings(answer->GetNames())};
  for (const duckdb::LogicalType& type : answer->GetTypes()) result.types.push_back(type.ToString());
  while (const auto chunk = answer->Fetch()) {
    for (duckdb::idx_t row = 0; row < chunk->size(); ++row) {
      auto& values = result.rows.emplace_back();
      for (const duckdb::Vector& column : chunk->data) {
        values.push_back(column.GetValue(row).CastAs(*connection_.context, duckdb::LogicalType::VARCHAR));
      }
    }
  }
  return result;
}

void Queries::KeepOnce(const Request& request, const std::string& sql) {
  const auto turn = AwaitTurn(mutex_, request);
  if (!has_kept_) Run(request, "CREATE OR REPLACE TEMP TABLE kept AS " + sql);
  has_kept_ = true;
}

std::shared_ptr<Queries> Database::Keep(const Request& request, const std::string& sql) {
  const std::string key = sql + '\0' + request.Text("state");
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::find(kept_, key, [](const auto& entry) { return entry.first; });
  if (found != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, found);
  } else {
    kept_.emplace_front(key, std::make_shared<Queries>(instance_));
    if (kept_.size() > kMostKeptResults) kept_.pop_back();
  }
  auto queries = kept_.front().second;
  lock.unlock();
  queries->KeepOnce(request, sql);
  return queries;
}

}  // namespace lakebed::ui
