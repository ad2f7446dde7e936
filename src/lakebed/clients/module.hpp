#pragma once

#include <memory>
#include <string>

#include "lakebed/catalog/clients.hpp"

// The members of `Clients`.
namespace lakebed {

std::shared_ptr<Storage> NewS3Storage(SettingsSource settings_for);
std::shared_ptr<Storage> NewOssStorage(SettingsSource settings_for);
std::shared_ptr<Storage> NewGcsStorage(SettingsSource settings_for);
std::shared_ptr<Storage> NewHdfsStorage(SettingsSource settings_for);
std::unique_ptr<HttpClient> NewHttpClient();
std::unique_ptr<SqlDatabase> OpenSqlite(const std::string& address, bool read_only);
std::unique_ptr<SqlDatabase> OpenPostgres(const std::string& address);

}  // namespace lakebed
