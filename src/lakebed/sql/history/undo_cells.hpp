#pragma once

#include <cstdint>

#include "lakebed/sql/catalog/inner_query.hpp"
#include "lakebed/sql/history/undo_request.hpp"

namespace lakebed::sql {

// Decides an UNDO with a key, cell by cell, from each key's row before the version, after it, and now. Reads the
// temporary table `undone`, and creates `changes` and `conflicts`; see `UndoPlan`. Returns for how many keys the
// table keeps something that the version did, or that came since, in place of what was there before.
int64_t DecideByCells(InnerQuery& query, const UndoRequest& request);

}  // namespace lakebed::sql
