#pragma once

#include <memory>
#include <string>

#include "lakebed/catalog/http.hpp"
#include "lakebed/catalog/sql_database.hpp"
#include "lakebed/storage/module.hpp"
#include "lakebed/storage/settings.hpp"
#include "lakebed/storage/storage.hpp"

namespace lakebed {

// What the module in clients/ offers: everything that needs the AWS SDK, libcurl, OpenSSL, libpq or SQLite.
struct Clients {
  // The stores touch the network only when they are first asked for a file.
  std::shared_ptr<Storage> (*s3)(SettingsSource settings_for);
  std::unique_ptr<HttpClient> (*http)();
  // `sqlite:///relative/path` or `sqlite:////absolute/path`.
  std::unique_ptr<SqlDatabase> (*sqlite)(const std::string& address, bool read_only);
  // A libpq URI. Connects at once.
  std::unique_ptr<SqlDatabase> (*postgres)(const std::string& address);
};

inline const Clients& LoadClients() { return *static_cast<const Clients*>(LoadModule("clients")); }

}  // namespace lakebed
