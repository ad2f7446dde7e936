#include "lakebed/catalog/catalog.hpp"

#include <map>

#include "duckdb/common/string_util.hpp"
#include "lakebed/catalog/clients.hpp"
#include "lakebed/catalog/directory_catalog.hpp"
#include "lakebed/catalog/options.hpp"
#include "lakebed/catalog/rest_registry.hpp"
#include "lakebed/catalog/sql_registry.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/network.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

// The word before the address's first colon, in lower case. Empty for a plain path.
std::string SchemeOfAddress(const std::string& address) {
  const size_t colon = address.find(':');
  return colon == std::string::npos || address.find('/') < colon ? ""
                                                                 : duckdb::StringUtil::Lower(address.substr(0, colon));
}

[[noreturn]] void RefuseAddress(const std::string& scheme) {
  const std::map<std::string, std::string> services = {
      {"abfs", "Azure storage"},  {"abfss", "Azure storage"}, {"adl", "Azure storage"},
      {"az", "Azure storage"},    {"azure", "Azure storage"}, {"wasb", "Azure storage"},
      {"wasbs", "Azure storage"}, {"glue", "AWS Glue"},       {"arn", "AWS Glue and S3 Tables"},
      {"unity", "Unity Catalog"}, {"uc", "Unity Catalog"},    {"thrift", "the Hive metastore"}};
  const auto service = services.find(scheme);
  throw Error(ErrorKind::kUnsupported, "Lakebed does not support ",
              service == services.end() ? scheme + ": addresses" : service->second,
              ". Attach a folder that is local or on s3://, gs://, oss:// or hdfs://, sqlite:///file, "
              "postgresql://host/database, or the https:// "
              "address of an Iceberg REST catalog.");
}

bool IsObjectStore(std::string_view scheme) { return scheme == "s3" || scheme == "gs" || scheme == "oss"; }

// These are refused even without slashes, where they could pass for the name of a folder.
bool NamesService(const std::string& scheme) {
  return scheme == "jdbc" || scheme == "arn" || scheme == "glue" || scheme == "unity" || scheme == "uc";
}

}  // namespace

std::unique_ptr<Catalog> OpenCatalog(Runtime& runtime, const CatalogOptions& options) {
  const std::string& address = options.address;
  if (address.empty() || address.find('\0') != std::string::npos) {
    throw Error(ErrorKind::kInvalidInput, "A catalog's address cannot be empty, or hold a NUL character.");
  }
  const std::string scheme = SchemeOfAddress(address);
  if (scheme == "http" || scheme == "https") {
    AllowOptions(options, "A REST catalog",
                 {"warehouse", "token", "client_id", "client_secret", "oauth2_server_uri", "oauth2_scope"});
    return OpenRegistryCatalog(runtime, options, OpenRestRegistry(runtime, options));
  }
  if (scheme == "sqlite" || scheme == "postgresql" || scheme == "postgres") {
    AllowOptions(options, "A SQL catalog", {"warehouse", "catalog_name"});
    auto database = scheme == "sqlite" ? LoadClients().sqlite(address, options.read_only)
                                       : LoadClients().postgres(scheme + address.substr(scheme.size()));
    return OpenRegistryCatalog(runtime, options, OpenSqlRegistry(runtime, options, std::move(database)));
  }
  const std::string store(SchemeOf(CanonicalPath(address)));
  if (NamesService(scheme) || (!store.empty() && !IsObjectStore(store) && store != "hdfs")) {
    RefuseAddress(scheme);
  }
  AllowOptions(options, "A warehouse directory", {});
  if (DisplayAddress(address) != address) {
    throw Error(ErrorKind::kInvalidInput,
                "A store's address takes no key or query. Give credentials and an endpoint with ",
                "CREATE SECRET or the store's environment variables.");
  }
  // Loads the store's client, which sends no request, so that the first query does not wait for that.
  runtime.storage().IsRemote(CanonicalPath(address));
  return OpenDirectoryCatalog(runtime, options);
}

std::string DisplayAddress(const std::string& address) {
  const std::string scheme = SchemeOfAddress(address);
  const bool is_file = scheme.empty() || scheme == "file" || scheme == "sqlite";
  if (is_file || (address.find("://") == std::string::npos && !NamesService(scheme))) {
    return address;
  }
  // In an object's key, `@` is a letter like any other.
  const bool is_plain_key = IsObjectStore(SchemeOf(CanonicalPath(address))) &&
                            address.find_first_of(":?", scheme.size() + 1) == std::string::npos;
  return is_plain_key ? address : WithoutSecrets(address);
}

}  // namespace lakebed
