#include "lakebed/sql/catalog/session.hpp"

#include <pwd.h>
#include <unistd.h>

#include <array>

#include "duckdb/main/config.hpp"
#include "duckdb/main/valid_checker.hpp"
#include "duckdb/transaction/meta_transaction.hpp"
#include "lakebed/catalog/catalog.hpp"

namespace lakebed::sql {
namespace {

std::string TextSetting(duckdb::ClientContext& context, const char* name) {
  Value value;
  return context.TryGetCurrentSetting(name, value) && !value.IsNull() ? value.ToString() : "";
}

std::string AccountName() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : "";
}

}  // namespace

Session& Session::Get(duckdb::ClientContext& context) {
  return *context.registered_state->GetOrCreate<Session>("lakebed_session");
}

void Session::QueryBegin(duckdb::ClientContext& /*context*/) { client_thread_ = std::this_thread::get_id(); }

void Session::QueryEnd(duckdb::ClientContext& context, duckdb::optional_ptr<duckdb::ErrorData> error) {
  if (writing_ && error && error->HasError() && context.transaction.HasActiveTransaction()) {
    duckdb::ValidChecker::Invalidate(context.ActiveTransaction(), "A statement that changes a table failed");
  }
  writing_ = false;
  bind_mode_ = {};
}

Operation Signed(duckdb::ClientContext& context, Operation operation) {
  static const std::string account = AccountName();
  operation.user = TextSetting(context, kUserSetting);
  if (operation.user.empty()) operation.user = account;
  operation.message = TextSetting(context, kMessageSetting);
  return operation;
}

void CommitUninterrupted(duckdb::ClientContext& context, const std::function<void()>& commit) {
  context.InterruptCheck();
  context.SuppressInterrupts();
  try {
    commit();
  } catch (...) {
    context.ClearInterrupt();
    throw;
  }
}

void CheckExternalAccess(duckdb::ClientContext& context, const std::string& path) {
  if (!duckdb::DBConfig::GetConfig(context).CanAccessFile(path, duckdb::FileType::FILE_TYPE_DIR)) {
    throw duckdb::PermissionException("Cannot open \"%s\": external access is turned off on this database",
                                      DisplayAddress(path));
  }
}

}  // namespace lakebed::sql
