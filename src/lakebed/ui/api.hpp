#pragma once

#include <string_view>

#include "lakebed/ui/reply.hpp"

// What the page can ask for. Each endpoint runs fixed SQL on the catalog `lake`.
namespace lakebed::ui {

using Endpoint = void (*)(const Request&, Reply&);

// Null when there is none.
Endpoint EndpointNamed(std::string_view name);

// A page of the table's commits, and the buckets of its chart.
void ListCommits(const Request& request, Reply& reply);
// One `version`, and those beside it.
void FindCommit(const Request& request, Reply& reply);

// The rows in which the versions `from` and `to` differ.
void ListDifference(const Request& request, Reply& reply);
// What an UNDO of `version` would do, and the statement.
void PreviewUndo(const Request& request, Reply& reply);
// Likewise for a RESTORE.
void PreviewRestore(const Request& request, Reply& reply);
// The changes of the rows that match each `is.COLUMN=VALUE` and `null=COLUMN`.
void ListRowHistory(const Request& request, Reply& reply);

// The table's name as a user would type it.
std::string TypedName(const Request& request);

}  // namespace lakebed::ui
