#include <sqlite3.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>
#include <tuple>
#include <utility>

#include "lakebed/clients/module.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

constexpr int kSqliteLockWaitMs = 60'000;

class SqliteDatabase : public SqlDatabase {
 public:
  SqliteDatabase(std::string path, bool read_only) : path_(std::move(path)), read_only_(read_only) {}
  ~SqliteDatabase() override { ForgetParentsConnection(); }

  std::vector<std::string> Query(const SqlStatement& statement) override {
    const std::lock_guard lock(mutex_);
    Connect();
    return Run(statement);
  }

  std::vector<std::string> ColumnsOf(const std::string& table) override {
    std::error_code error;
    if (!std::filesystem::exists(path_, error) && !error) {
      return {};
    }
    return Query({"SELECT name FROM pragma_table_info($1)", {table}});
  }

  void Define(const std::string& statement) override {
    const std::lock_guard lock(mutex_);
    Connect(SQLITE_OPEN_CREATE);
    Run({statement});
  }

  Outcome Change(std::span<const SqlStatement> statements) override {
    const std::lock_guard lock(mutex_);
    Connect();
    Run({"BEGIN IMMEDIATE"});
    const auto roll_back = [](sqlite3* database) { sqlite3_exec(database, "ROLLBACK", nullptr, nullptr, nullptr); };
    const std::unique_ptr<sqlite3, decltype(roll_back)> unless_committed(database_.get(), roll_back);
    for (const SqlStatement& statement : statements) {
      Run(statement);
      if (sqlite3_changes(database_.get()) == 0) {
        return Outcome::kLost;
      }
    }
    const int code = sqlite3_exec(database_.get(), "COMMIT", nullptr, nullptr, nullptr);
    if (code == SQLITE_BUSY || code == SQLITE_FULL) {
      Fail();
    }
    return code == SQLITE_OK ? Outcome::kPublished : Outcome::kUnknown;
  }

 private:
  [[noreturn]] void Fail() const {
    throw Error(ErrorKind::kStorage, "Cannot use the catalog in ", path_, ": ", sqlite3_errmsg(database_.get()));
  }

  // SQLite forbids using a connection across a fork, even to close it.
  void ForgetParentsConnection() {
    if (std::exchange(process_, getpid()) != getpid()) {
      std::ignore = database_.release();
    }
  }

  void Connect(int flags = 0) {
    ForgetParentsConnection();
    if (is_connected_ && database_) {
      return;
    }
    sqlite3* opened = nullptr;
    flags = read_only_ ? SQLITE_OPEN_READONLY : flags | SQLITE_OPEN_READWRITE;
    is_connected_ = false;
    const int code = sqlite3_open_v2(path_.c_str(), &opened, flags, nullptr);
    database_.reset(opened);
    if (code != SQLITE_OK) {
      Fail();
    }
    sqlite3_busy_timeout(opened, kSqliteLockWaitMs);
    // By default a power cut can bring back the journal, and with it undo the last commit.
    Run({"PRAGMA synchronous = EXTRA"});
    is_connected_ = true;
  }

  std::vector<std::string> Run(const SqlStatement& statement) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(database_.get(), statement.text.c_str(), -1, &prepared, nullptr) != SQLITE_OK) {
      Fail();
    }
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> finalizer(prepared, sqlite3_finalize);
    for (size_t index = 0; index < statement.parameters.size(); ++index) {
      const int position = sqlite3_bind_parameter_index(prepared, Concat("$", index + 1).c_str());
      sqlite3_bind_text(prepared, position, statement.parameters[index].c_str(), -1, SQLITE_STATIC);
    }
    std::vector<std::string> rows;
    int code = SQLITE_OK;
    while ((code = sqlite3_step(prepared)) == SQLITE_ROW) {
      const unsigned char* text = sqlite3_column_text(prepared, 0);
      rows.emplace_back(text == nullptr ? "" : reinterpret_cast<const char*>(text));
    }
    if (code != SQLITE_DONE) {
      Fail();
    }
    return rows;
  }

  const std::string path_;
  const bool read_only_;
  std::mutex mutex_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
  bool is_connected_ = false;
  pid_t process_ = getpid();
};

}  // namespace

std::unique_ptr<SqlDatabase> OpenSqlite(const std::string& address, bool read_only) {
  constexpr std::string_view kSlashes = ":///";
  constexpr std::string_view kSpelling = "Write sqlite:///relative/path or sqlite:////absolute/path.";
  const std::string_view rest = std::string_view(address).substr(address.find(':'));
  if (!rest.starts_with(kSlashes) || rest == kSlashes || rest.ends_with(":memory:")) {
    throw Error(ErrorKind::kInvalidInput, "A SQLite catalog's address names a file. ", kSpelling);
  }
  std::string path = CanonicalPath(rest.substr(kSlashes.size()));
  if (std::error_code error; !std::filesystem::is_directory(ParentOf(path), error)) {
    throw Error(ErrorKind::kInvalidInput, "The folder of the SQLite catalog ", path, " does not exist. ", kSpelling);
  }
  return std::make_unique<SqliteDatabase>(std::move(path), read_only);
}

}  // namespace lakebed
