#include "lakebed/sql/catalog/inner_query.hpp"

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "duckdb/execution/operator/helper/physical_result_collector.hpp"
#include "duckdb/main/client_config.hpp"
#include "duckdb/main/prepared_statement_data.hpp"
#include "duckdb/main/query_result_stream.hpp"
#include "duckdb/parallel/task_scheduler.hpp"
#include "lakebed/sql/catalog/session.hpp"

namespace lakebed::sql {
namespace {

// The client's thread counts as one of DuckDB's workers, but helps only with its own query. While another worker
// drives an inner query, this thread takes the client's place.
class StandIn {
 public:
  explicit StandIn(duckdb::ClientContext& outer) {
    if (Session::Get(outer).OnClientThread()) return;
    thread_ = std::thread([this, &scheduler = duckdb::TaskScheduler::GetScheduler(outer)] {
      while (needed_) {
        if (scheduler.ExecuteTasks(&needed_, 1) == 0) std::this_thread::sleep_for(std::chrono::microseconds(200));
      }
    });
  }
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn() {
    needed_ = false;
    if (thread_.joinable()) thread_.join();
  }

 private:
  std::atomic<bool> needed_ = true;
  std::thread thread_;
};

class SinkCollector : public duckdb::PhysicalResultCollector {
 public:
  SinkCollector(duckdb::PreparedStatementData& data, std::function<std::unique_ptr<RowSink>()> new_sink)
      : duckdb::PhysicalResultCollector(*data.physical_plan, data), new_sink_(std::move(new_sink)) {}

  bool ParallelSink() const override { return true; }

  duckdb::unique_ptr<duckdb::LocalSinkState> GetLocalSinkState(duckdb::ExecutionContext& /*context*/) const override {
    auto state = duckdb::make_uniq<ThreadState>();
    state->sink = new_sink_();
    return state;
  }

  duckdb::SinkResultType Sink(duckdb::ExecutionContext& /*context*/, duckdb::DataChunk& rows,
                              duckdb::OperatorSinkInput& input) const override {
    input.local_state.Cast<ThreadState>().sink->Append(rows);
    return duckdb::SinkResultType::NEED_MORE_INPUT;
  }

  duckdb::SinkCombineResultType Combine(duckdb::ExecutionContext& /*context*/,
                                        duckdb::OperatorSinkCombineInput& input) const override {
    input.local_state.Cast<ThreadState>().sink->Flush();
    return duckdb::SinkCombineResultType::FINISHED;
  }

  duckdb::unique_ptr<duckdb::QueryResult> GetResult(duckdb::GlobalSinkState& /*state*/) const override {
    auto no_rows = duckdb::make_uniq<duckdb::ColumnDataCollection>(duckdb::Allocator::DefaultAllocator(), types);
    return duckdb::make_uniq<duckdb::QueryResult>(statement_type, properties, names, std::move(no_rows),
                                                  duckdb::ClientProperties());
  }

 private:
  struct ThreadState : duckdb::LocalSinkState {
    std::unique_ptr<RowSink> sink;
  };

  std::function<std::unique_ptr<RowSink>()> new_sink_;
};

void Drain(duckdb::unique_ptr<duckdb::QueryResult> result, const InnerQuery::ChunkVisitor& visit) {
  result->ThrowIfError();
  if (!visit) {
    result->Complete();
    result->ThrowIfError();
    return;
  }
  duckdb::QueryResultStream<> stream(std::move(result));
  while (const auto chunk = stream.Fetch()) visit(*chunk);
  if (stream.HasError()) stream.GetErrorObject().Throw();
}

}  // namespace

InnerQuery::InnerQuery(duckdb::ClientContext& outer)
    : outer_(outer), connection_(duckdb::Connection::CreateInternal(outer)) {
  context().config.user_settings = outer.config.user_settings;
  context().config.user_variables = outer.config.user_variables;
}

void InnerQuery::Run(const std::string& sql, const ChunkVisitor& visit) {
  const StandIn stand_in(outer_);
  Drain(connection_.Submit(sql), visit);
}

void InnerQuery::Run(duckdb::unique_ptr<duckdb::SQLStatement> statement, const ChunkVisitor& visit) {
  const StandIn stand_in(outer_);
  Drain(connection_.Submit(std::move(statement)), visit);
}

void InnerQuery::RunInParallel(const std::string& sql, const std::function<std::unique_ptr<RowSink>()>& new_sink) {
  const StandIn stand_in(outer_);
  auto& collector = context().config.get_result_collector;
  collector = [&](duckdb::ClientContext&, duckdb::PreparedStatementData& data) {
    return duckdb::make_uniq_base<duckdb::PhysicalOperator, SinkCollector>(data, new_sink);
  };
  const auto result = connection_.Query(sql);
  collector = nullptr;
  result->ThrowIfError();
}

}  // namespace lakebed::sql
