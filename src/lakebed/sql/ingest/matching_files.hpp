#pragma once

#include <string>

#include "duckdb/main/client_context.hpp"
#include "lakebed/model/table_view.hpp"

namespace lakebed::sql {

// The files that a query with this SQL condition would open. All of them for an empty one.
FileSet FilesMatching(duckdb::ClientContext& context, const ViewPtr& view, const std::string& condition);

}  // namespace lakebed::sql
