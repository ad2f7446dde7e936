#pragma once

#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "duckdb/main/client_context.hpp"
#include "duckdb/main/client_context_state.hpp"
#include "lakebed/model/change.hpp"
#include "lakebed/table/transaction.hpp"

namespace lakebed::sql {

inline constexpr const char* kUserSetting = "lakebed_user";
inline constexpr const char* kMessageSetting = "lakebed_commit_message";

// What the catalog must know of the statement that is being bound.
struct BindMode {
  // It may be run again on a newer snapshot.
  bool rerunnable = false;
  // It only needs to know that a table is there, which holds for a damaged one too.
  bool names_only = false;
  // It adds to this table's schema, and is bound as if it had.
  const Transaction* evolving = nullptr;
  std::optional<TableMetadata> evolved;
};

// Lakebed's state on one connection.
class Session : public duckdb::ClientContextState {
 public:
  static Session& Get(duckdb::ClientContext& context);

  BindMode& bind_mode() { return bind_mode_; }
  // Whether this is the thread that submitted the running query, and not one of DuckDB's workers.
  bool OnClientThread() const { return std::this_thread::get_id() == client_thread_; }
  // From now on an error of any kind aborts the transaction, since the statement may be half applied.
  void MarkWriting() { writing_ = true; }

  void QueryBegin(duckdb::ClientContext& context) override;
  using duckdb::ClientContextState::QueryEnd;
  void QueryEnd(duckdb::ClientContext& context, duckdb::optional_ptr<duckdb::ErrorData> error) override;

 private:
  BindMode bind_mode_;
  std::thread::id client_thread_ = std::this_thread::get_id();
  bool writing_ = false;
};

// Adds the connection's user and message.
Operation Signed(duckdb::ClientContext& context, Operation operation);

// Runs `commit` out of reach of Ctrl-C, so that a commit that landed is never reported as interrupted.
void CommitUninterrupted(duckdb::ClientContext& context, const std::function<void()>& commit);

// Obeys DuckDB's `enable_external_access` and `allowed_directories`, which Lakebed's own I/O would bypass.
void CheckExternalAccess(duckdb::ClientContext& context, const std::string& path);

}  // namespace lakebed::sql
