#pragma once

#include <memory>
#include <string>

#include "lakebed/catalog/sql_database.hpp"
#include "lakebed/storage/http.hpp"
#include "lakebed/storage/module.hpp"
#include "lakebed/storage/settings.hpp"
#include "lakebed/storage/storage.hpp"

namespace lakebed {

// What the module in clients/ offers: everything that needs the AWS SDK, libcurl, OpenSSL, libpq or SQLite.
struct Clients {
  // A store touches the network only when it is first asked for a file.
  using NewStore = std::shared_ptr<Storage> (*)(SettingsSource settings_for);

  NewStore s3;
  NewStore oss;
  NewStore gcs;
  NewStore hdfs;
  std::unique_ptr<HttpClient> (*http)();
  // `sqlite:///relative/path` or `sqlite:////absolute/path`.
  std::unique_ptr<SqlDatabase> (*sqlite)(const std::string& address, bool read_only);
  // A libpq URI. Connects at once.
  std::unique_ptr<SqlDatabase> (*postgres)(const std::string& address);
};

inline const Clients& LoadClients() { return *static_cast<const Clients*>(LoadModule("clients")); }

}  // namespace lakebed
