#include "lakebed/sql/secrets/secrets.hpp"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "duckdb/catalog/catalog_transaction.hpp"
#include "duckdb/main/client_context.hpp"
#include "duckdb/main/database.hpp"
#include "duckdb/main/secret/secret_manager.hpp"
#include "duckdb/parser/parsed_data/create_secret_info.hpp"
#include "duckdb/parser/statement/create_statement.hpp"
#include "duckdb/planner/extension_callback.hpp"
#include "duckdb/planner/planner_extension.hpp"
#include "lakebed/catalog/clients.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::sql {
namespace {

using duckdb::Identifier;
using duckdb::KeyValueSecret;
using duckdb::SecretManager;
using duckdb::StringUtil;

constexpr const char* kSecretOwner = "lakebed";

struct StoreKind {
  std::string secret_type;
  std::string scheme;
  Clients::NewStore Clients::* open;
  // Besides ENDPOINT and USE_SSL.
  std::vector<const char*> options;
  bool is_shared_with_httpfs = false;
};

const std::vector<StoreKind>& StoreKinds() {
  static const std::vector<StoreKind> kinds = {
      {"s3", "s3", &Clients::s3, {"key_id", "secret", "session_token", "region", "url_style", "profile"}, true},
      {"oss", "oss", &Clients::oss, {"key_id", "secret", "session_token", "region", "url_style"}},
      // A key is accepted only to be refused with the remedy.
      {"gcs", "gs", &Clients::gcs, {"key_file", "bearer_token", "key_id", "secret"}, true},
      {"hdfs", "hdfs", &Clients::hdfs, {"user", "delegation_token"}}};
  return kinds;
}

const StoreKind* KindOfSecret(const std::string& type) {
  const auto found = std::ranges::find(StoreKinds(), StringUtil::Lower(type), &StoreKind::secret_type);
  return found == StoreKinds().end() ? nullptr : &*found;
}

StoreSettings SettingsIn(const StoreKind& kind, const KeyValueSecret& secret) {
  const auto text = [&](const char* key) {
    const Value value = secret.TryGetValue(Identifier(key));
    return value.IsNull() ? "" : value.ToString();
  };
  StoreSettings settings{.key_id = text("key_id"),
                         .secret = text("secret"),
                         .session_token = text("session_token"),
                         .region = text("region"),
                         .profile = text("profile"),
                         .token = text(kind.scheme == "hdfs" ? "delegation_token" : "bearer_token"),
                         .key_file = text("key_file"),
                         .user = text("user")};
  const bool uses_tls = text("use_ssl").empty() ? kind.scheme != "hdfs" : text("use_ssl") != "false";
  for (std::string& address : StringUtil::Split(text("endpoint"), ',')) {
    StringUtil::Trim(address);
    const char* scheme = address.find("://") != std::string::npos ? "" : uses_tls ? "https://" : "http://";
    settings.endpoint += Concat(settings.endpoint.empty() ? "" : ",", scheme, address);
  }
  if (const std::string style = StringUtil::Lower(text("url_style")); style == "path" || style == "vhost") {
    settings.path_style = style == "path";
  } else if (!style.empty()) {
    throw Error(ErrorKind::kInvalidInput, "The URL_STYLE of a secret is 'path' or 'vhost'.");
  }
  if (settings.key_id.empty() != settings.secret.empty()) {
    throw Error(ErrorKind::kInvalidInput, "A secret needs both KEY_ID and SECRET, or neither.");
  }
  if (kind.scheme == "gs" && !settings.key_id.empty()) {
    throw Error(ErrorKind::kUnsupported, "Lakebed does not use HMAC keys for gs:// paths. Give the gcs secret a ",
                "KEY_FILE or a BEARER_TOKEN, or drop it to use Google's default credentials.");
  }
  return settings;
}

duckdb::unique_ptr<duckdb::BaseSecret> CreateStoreSecret(duckdb::ClientContext&, duckdb::CreateSecretInput& input) {
  const StoreKind& kind = *KindOfSecret(input.type.GetIdentifierName());
  duckdb::vector<std::string> scope =
      input.scope.empty() ? duckdb::vector<std::string>{kind.scheme + "://"} : input.scope;
  for (std::string& prefix : scope) {
    // Paths are looked up in their canonical spelling.
    if (const size_t end = prefix.find("://"); end != std::string::npos) {
      prefix.replace(0, end, SchemeOf(CanonicalPath(prefix)));
    }
  }
  auto secret = duckdb::make_uniq<KeyValueSecret>(scope, input.type, input.provider, input.name);
  for (const auto& [key, value] : input.options) {
    secret->secret_map[Identifier(StringUtil::Lower(key))] = value;
  }
  for (const char* key : {"secret", "session_token", "bearer_token", "delegation_token"}) {
    secret->redact_keys.emplace(key);
  }
  SettingsIn(kind, *secret);
  return secret;
}

// The extension that registered the type, if any has.
std::optional<std::string> OwnerOfSecrets(duckdb::DatabaseInstance& database, const StoreKind& kind) {
  for (const duckdb::SecretType& type : SecretManager::Get(database).AllSecretTypes()) {
    if (type.name == kind.secret_type) {
      return type.extension;
    }
  }
  return std::nullopt;
}

// Only one extension can register a type. Waiting until it is needed leaves httpfs usable for everyone else.
void RegisterSecretTypeOnUse(duckdb::PlannerExtensionInput& input, duckdb::SQLStatement& statement) {
  if (statement.type != duckdb::StatementType::CREATE_STATEMENT) {
    return;
  }
  const duckdb::CreateInfo& info = *statement.Cast<duckdb::CreateStatement>().info;
  if (info.type != duckdb::CatalogType::SECRET_ENTRY) {
    return;
  }
  const auto& written = info.Cast<duckdb::CreateSecretInfo>().type;
  std::string name = written ? written->ToString() : "";
  std::erase_if(name, [](char letter) { return letter == '\'' || letter == '"'; });
  const StoreKind* kind = KindOfSecret(name);
  static std::mutex registering;
  const std::lock_guard lock(registering);
  if (kind == nullptr || OwnerOfSecrets(*input.context.db, *kind)) {
    return;
  }
  SecretManager& manager = SecretManager::Get(input.context);
  duckdb::SecretType type{Identifier(kind->secret_type), KeyValueSecret::Deserialize<KeyValueSecret>, "config",
                          kSecretOwner};
  manager.RegisterSecretType(type);
  for (const char* provider : {"config", "credential_chain"}) {
    duckdb::CreateSecretFunction function{kind->secret_type, Identifier(provider), CreateStoreSecret};
    for (const char* key : kind->options) {
      function.named_parameters[Identifier(key)] = LogicalType::VARCHAR;
    }
    function.named_parameters[Identifier("endpoint")] = LogicalType::VARCHAR;
    function.named_parameters[Identifier("use_ssl")] = LogicalType::BOOLEAN;
    manager.RegisterSecretFunction(std::move(function), duckdb::OnCreateConflict::IGNORE_ON_CONFLICT);
  }
}

// Registering a type a second time is an internal error, which would end the whole database.
class HttpfsGuard : public duckdb::ExtensionCallback {
 public:
  void OnBeginExtensionLoad(duckdb::DatabaseInstance& database, const std::string& name) override {
    for (const StoreKind& kind : StoreKinds()) {
      if (name == "httpfs" && kind.is_shared_with_httpfs && OwnerOfSecrets(database, kind) == kSecretOwner) {
        throw Error(ErrorKind::kUnsupported, "httpfs cannot be loaded after a secret of type ", kind.secret_type,
                    " was created. Connect again, and run LOAD httpfs first.");
      }
    }
  }
};

}  // namespace

void RegisterSecrets(duckdb::ExtensionLoader& loader) {
  duckdb::DBConfig& config = duckdb::DBConfig::GetConfig(loader.GetDatabaseInstance());
  duckdb::PlannerExtension::Register(config, {.pre_bind_function = RegisterSecretTypeOnUse});
  duckdb::ExtensionCallback::Register(config, duckdb::make_shared_ptr<HttpfsGuard>());
}

void MountStores(StorageRouter& router, duckdb::DatabaseInstance& database) {
  for (const StoreKind& kind : StoreKinds()) {
    const auto settings_for = [&database, &kind](const std::string& path) {
      const auto transaction = duckdb::CatalogTransaction::GetSystemTransaction(database);
      // The slash lets a folder match a scope that ends with one.
      duckdb::SecretMatch match = SecretManager::Get(database).LookupSecret(transaction, path + "/", kind.secret_type);
      return match.HasMatch() ? SettingsIn(kind, match.GetSecret().Cast<KeyValueSecret>()) : StoreSettings();
    };
    router.MountOnUse(kind.scheme, [&kind, settings_for] { return (LoadClients().*kind.open)(settings_for); });
  }
}

}  // namespace lakebed::sql
