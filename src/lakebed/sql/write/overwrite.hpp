#pragma once

#include <memory>

#include "lakebed/sql/write/table_edit.hpp"
#include "lakebed/sql/write/write_statement.hpp"

namespace lakebed::sql {

// Before any row is written: checks the clause, and makes the edit refuse rows outside a REPLACE WHERE.
void BeginOverwrite(const Overwrite& overwrite, TableEdit& edit);

// After the last: deletes the rows that are replaced. `target` is the edit's.
void FinishOverwrite(duckdb::ClientContext& context, const Overwrite& overwrite, Transaction& transaction,
                     const std::shared_ptr<ScanSource>& target, TableEdit& edit);

}  // namespace lakebed::sql
