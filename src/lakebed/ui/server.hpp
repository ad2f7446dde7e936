#pragma once

#include <functional>
#include <string>

namespace duckdb {
class DatabaseInstance;
}  // namespace duckdb

namespace lakebed::ui {

// Serves the history page of the catalog `lake` on loopback, until SIGINT or SIGTERM. Port 0 is any free one.
// `announce` gets the page's address, whose path is the secret that every request needs.
void Serve(duckdb::DatabaseInstance& database, int port, const std::function<void(const std::string&)>& announce);

}  // namespace lakebed::ui
