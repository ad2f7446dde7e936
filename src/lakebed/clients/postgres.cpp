#include <libpq-fe.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <tuple>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/clients/module.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/network.hpp"

namespace lakebed {
namespace {

constexpr Oid kTextOid = 25;

using PostgresResult = std::unique_ptr<PGresult, void (*)(PGresult*)>;

bool Succeeded(const PostgresResult& result) {
  const ExecStatusType status = PQresultStatus(result.get());
  return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
}

// Empty for a failure that the server did not report.
std::string_view SqlState(const PostgresResult& result) {
  const char* field = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
  return field == nullptr ? "" : field;
}

// A duplicate key, a failed serialization or a deadlock.
bool MeansLostRace(std::string_view state) { return state == "23505" || state == "40001" || state == "40P01"; }

// A pooler or a cluster can lose touch with the server that was committing, and keep our own connection open.
bool MeansUnknownOutcome(std::string_view state) {
  return state.empty() || state == "40003" || state.starts_with("08");
}

class PostgresDatabase : public SqlDatabase {
 public:
  explicit PostgresDatabase(std::string address) : address_(std::move(address)) { Connect(); }
  ~PostgresDatabase() override { ForgetParentsConnection(); }

  std::vector<std::string> Query(const SqlStatement& statement) override {
    const std::lock_guard lock(mutex_);
    const PostgresResult result = RunRepeatable(statement);
    std::vector<std::string> rows;
    rows.reserve(PQntuples(result.get()));
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      rows.emplace_back(PQgetvalue(result.get(), row, 0));
    }
    return rows;
  }

  std::vector<std::string> ColumnsOf(const std::string& table) override {
    return Query({"SELECT attname FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0", {table}});
  }

  void Define(const std::string& statement) override { Query({statement}); }

  Outcome Change(std::span<const SqlStatement> statements) override {
    const std::lock_guard lock(mutex_);
    if (statements.size() == 1) {
      Connect();
      return Judge(Run(statements.front()));
    }
    RunRepeatable({"BEGIN"});
    const auto roll_back = [](PGconn* connection) { PQclear(PQexec(connection, "ROLLBACK")); };
    std::unique_ptr<PGconn, decltype(roll_back)> unless_committed(connection_.get(), roll_back);
    for (const SqlStatement& statement : statements) {
      // A transaction whose connection breaks before COMMIT can never land.
      if (Judge(Run(statement)) != Outcome::kPublished) {
        return Outcome::kLost;
      }
    }
    std::ignore = unless_committed.release();
    return Judge(Run({"COMMIT"}));
  }

 private:
  [[noreturn]] void Fail() const {
    std::string reason = PQerrorMessage(connection_.get());
    duckdb::StringUtil::Trim(reason);
    throw Error(ErrorKind::kStorage, "Cannot use the catalog at ", WithoutSecrets(address_), ": ", reason);
  }

  bool IsConnected() const { return PQstatus(connection_.get()) == CONNECTION_OK; }

  // Closing it would end the parent's session.
  void ForgetParentsConnection() {
    if (std::exchange(process_, getpid()) != getpid()) {
      std::ignore = connection_.release();
    }
  }

  void Connect() {
    ForgetParentsConnection();
    if (IsConnected()) {
      return;
    }
    // The address comes last, so that it overrides the others. Without early keepalives, a reply from a machine that
    // has vanished would be awaited for two hours.
    const std::array<const char*, 7> keys = {"connect_timeout",
                                             "tcp_user_timeout",
                                             "keepalives_idle",
                                             "client_encoding",
                                             "fallback_application_name",
                                             "dbname",
                                             nullptr};
    const std::array<const char*, 7> values = {"5", "30000", "30", "UTF8", "lakebed", address_.c_str(), nullptr};
    connection_.reset(PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1));
    if (!IsConnected()) {
      Fail();
    }
    PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  }

  PostgresResult Run(const SqlStatement& statement) {
    std::vector<const char*> values;
    values.reserve(statement.parameters.size());
    for (const std::string& parameter : statement.parameters) {
      values.push_back(parameter.c_str());
    }
    const std::vector<Oid> types(values.size(), kTextOid);
    return {PQexecParams(connection_.get(), statement.text.c_str(), static_cast<int>(values.size()), types.data(),
                         values.data(), nullptr, nullptr, 0),
            PQclear};
  }

  // A connection that broke while it sat idle shows only when it is used.
  PostgresResult RunRepeatable(const SqlStatement& statement) {
    Connect();
    PostgresResult result = Run(statement);
    if (!IsConnected()) {
      Connect();
      result = Run(statement);
    }
    if (!Succeeded(result)) {
      Fail();
    }
    return result;
  }

  Outcome Judge(const PostgresResult& result) const {
    if (Succeeded(result)) {
      return std::string_view(PQcmdTuples(result.get())) == "0" ? Outcome::kLost : Outcome::kPublished;
    }
    if (MeansLostRace(SqlState(result))) {
      return Outcome::kLost;
    }
    if (IsConnected() && !MeansUnknownOutcome(SqlState(result))) {
      Fail();
    }
    return Outcome::kUnknown;
  }

  const std::string address_;
  std::mutex mutex_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQfinish};
  pid_t process_ = getpid();
};

}  // namespace

std::unique_ptr<SqlDatabase> OpenPostgres(const std::string& address) {
  // libpq's own errors quote the address, or the pieces of a password that it took for a host or a port.
  const size_t at = address.rfind('@');
  const bool is_ambiguous = at != std::string::npos && address.find_first_of("@/?", address.find("://") + 3) < at;
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> parsed(PQconninfoParse(address.c_str(), nullptr),
                                                                              PQconninfoFree);
  if (is_ambiguous || !parsed) {
    throw Error(ErrorKind::kInvalidInput,
                "The address is not of the form postgresql://user:password@host:port/database?option=value. In a "
                "password or an option, write @ as %40, / as %2F, ? as %3F and % as %25.");
  }
  return std::make_unique<PostgresDatabase>(address);
}

}  // namespace lakebed
