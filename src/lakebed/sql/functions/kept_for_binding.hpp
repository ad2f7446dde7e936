#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "duckdb/main/client_context.hpp"
#include "duckdb/main/client_context_state.hpp"

namespace lakebed::sql {

// Keeps what a query's text names by number alive until the query is bound. A lazy relation is bound in a transaction
// of its own, and again for each execution.
class KeptForBinding : public duckdb::ClientContextState {
 public:
  template <typename Object>
  static std::shared_ptr<Object> Keep(duckdb::ClientContext& context, Object object) {
    auto kept = std::make_shared<Object>(std::move(object));
    context.registered_state->GetOrCreate<KeptForBinding>("lakebed_kept")->objects_.push_back(kept);
    return kept;
  }

  void QueryEnd() override { objects_.clear(); }
  void TransactionCommit(duckdb::MetaTransaction&, duckdb::ClientContext&) override { objects_.clear(); }
  void TransactionRollback(duckdb::MetaTransaction&, duckdb::ClientContext&) override { objects_.clear(); }

 private:
  std::vector<std::shared_ptr<void>> objects_;
};

}  // namespace lakebed::sql
