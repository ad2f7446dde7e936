#include "lakebed/cli/session.hpp"

#include <utility>

#include "duckdb/common/sql_identifier.hpp"
#include "duckdb/main/config.hpp"
#include "duckdb/main/query_result_stream.hpp"
#include "duckdb/main/statement_iterator.hpp"
#include "lakebed/cli/terminal.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/extension.hpp"

namespace lakebed::cli {
namespace {

duckdb::DuckDB OpenDatabase() {
  lakebed_register();
  duckdb::DBConfig config;
  config.SetOptionByName("autoinstall_known_extensions", duckdb::Value::BOOLEAN(false));
  return duckdb::DuckDB(nullptr, &config);
}

// `Source` is a result or a stream. Returns the number of rows.
template <typename Source>
int64_t Drain(Source& source, Printer& printer, const InterruptScope& interrupts) {
  printer.Begin(duckdb::IdentifiersToStrings(source.GetNames()), source.GetTypes());
  int64_t rows = 0;
  interrupts.Check();
  while (auto chunk = source.Fetch()) {
    rows += static_cast<int64_t>(chunk->size());
    printer.Append(*chunk);
    interrupts.Check();
  }
  if (source.HasError()) source.GetErrorObject().Throw();
  printer.End();
  return rows;
}

class RowCollector : public Printer {
 public:
  void Begin(const duckdb::vector<std::string>&, const duckdb::vector<duckdb::LogicalType>&) override {}
  void Append(duckdb::DataChunk& chunk) override {
    for (duckdb::idx_t row = 0; row < chunk.size(); ++row) {
      auto& values = rows.emplace_back();
      for (const auto& column : chunk.data) values.push_back(column.GetValue(row));
    }
  }
  void End() override {}

  std::vector<std::vector<duckdb::Value>> rows;
};

// Runs a submitted statement to its end. `say_count` prints how many rows an INSERT or the like changed.
int64_t Finish(duckdb::StatementType type, duckdb::unique_ptr<duckdb::QueryResult> result, Printer& printer,
               const InterruptScope& interrupts, bool say_count) {
  result->ThrowIfError();
  // ALTER TABLE has a result only so that it can give a notice, and CHECKPOINT and the like an empty `Success`.
  const auto& names = result->GetNames();
  const bool is_formality =
      type == duckdb::StatementType::ALTER_STATEMENT ||
      (type != duckdb::StatementType::SELECT_STATEMENT && names.size() == 1 && names[0] == "Success");
  if (!is_formality && duckdb::StreamsByDefault(type, *result)) {
    duckdb::QueryResultStream<> stream(std::move(result));
    return Drain(stream, printer, interrupts);
  }
  interrupts.Check();
  result->Complete();
  result->ThrowIfError();
  const auto returns = result->GetStatementProperties().return_type;
  if (is_formality && result->RowCount() == 0) return 0;
  if (returns == duckdb::StatementReturnType::QUERY_RESULT) return Drain(*result, printer, interrupts);
  if (returns == duckdb::StatementReturnType::CHANGED_ROWS && say_count && result->RowCount() == 1) {
    const auto count = result->Fetch()->GetValue(0, 0).GetValue<int64_t>();
    Print(Concat(count, count == 1 ? " row\n" : " rows\n"));
  }
  return 0;
}

}  // namespace

Session::Session(const Options& options) : format_(options.format), database_(OpenDatabase()), connection_(database_) {
  Run(Concat("ATTACH ", duckdb::SQLString(options.warehouse), " AS lake (TYPE lakebed",
             options.read_only ? ", READ_ONLY" : "", "); USE lake"));
}

int64_t Session::Run(const std::string& script) {
  const InterruptScope interrupts(connection_);
  auto statements = connection_.context->IterateStatements(script);
  int64_t rows = 0;
  while (auto statement = statements.GetStatementForExecution()) {
    interrupts.Check();
    const auto type = statement->type;
    rows = Finish(type, connection_.Submit(std::move(statement)), *MakePrinter(format_, *connection_.context),
                  interrupts, format_ == OutputFormat::kBox);
  }
  return rows;
}

void Session::Run(const std::string& query, Printer& printer) {
  const InterruptScope interrupts(connection_);
  auto statement = std::move(connection_.ExtractStatements(query).at(0));
  const auto type = statement->type;
  Finish(type, connection_.Submit(std::move(statement)), printer, interrupts, false);
}

std::vector<std::vector<duckdb::Value>> Session::Rows(const std::string& statement) {
  RowCollector collector;
  Run(statement, collector);
  return std::move(collector.rows);
}

}  // namespace lakebed::cli
