#include "lakebed/sql/secrets/secrets.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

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

namespace lakebed::sql {
namespace {

using duckdb::Identifier;
using duckdb::KeyValueSecret;
using duckdb::SecretManager;
using duckdb::StringUtil;

constexpr const char* kS3SecretType = "s3";
constexpr const char* kSecretOwner = "lakebed";

StoreSettings SettingsIn(const KeyValueSecret& secret) {
  const auto text = [&](const char* key) {
    const Value value = secret.TryGetValue(Identifier(key));
    return value.IsNull() ? "" : value.ToString();
  };
  StoreSettings settings{.endpoint = text("endpoint"),
                         .key_id = text("key_id"),
                         .secret = text("secret"),
                         .session_token = text("session_token"),
                         .region = text("region"),
                         .profile = text("profile")};
  if (!settings.endpoint.empty() && settings.endpoint.find("://") == std::string::npos) {
    settings.endpoint.insert(0, text("use_ssl") == "false" ? "http://" : "https://");
  }
  if (const std::string style = StringUtil::Lower(text("url_style")); style == "path" || style == "vhost") {
    settings.path_style = style == "path";
  } else if (!style.empty()) {
    throw Error(ErrorKind::kInvalidInput, "The URL_STYLE of an S3 secret is 'path' or 'vhost'.");
  }
  if (settings.key_id.empty() != settings.secret.empty()) {
    throw Error(ErrorKind::kInvalidInput, "An S3 secret needs both KEY_ID and SECRET, or neither.");
  }
  return settings;
}

duckdb::unique_ptr<duckdb::BaseSecret> CreateS3Secret(duckdb::ClientContext&, duckdb::CreateSecretInput& input) {
  duckdb::vector<std::string> scope = input.scope.empty() ? duckdb::vector<std::string>{"s3://"} : input.scope;
  for (std::string& prefix : scope) {
    if (prefix.starts_with("s3a://") || prefix.starts_with("s3n://")) {
      prefix.erase(2, 1);  // Paths are looked up in their canonical spelling.
    }
  }
  auto secret = duckdb::make_uniq<KeyValueSecret>(scope, input.type, input.provider, input.name);
  for (const auto& [key, value] : input.options) {
    secret->secret_map[Identifier(StringUtil::Lower(key))] = value;
  }
  secret->redact_keys = {Identifier("secret"), Identifier("session_token")};
  SettingsIn(*secret);
  return secret;
}

// The extension that registered the type, if any has.
std::optional<std::string> OwnerOfS3Secrets(duckdb::DatabaseInstance& database) {
  for (const duckdb::SecretType& type : SecretManager::Get(database).AllSecretTypes()) {
    if (type.name == kS3SecretType) {
      return type.extension;
    }
  }
  return std::nullopt;
}

// Only one extension can register the type. Waiting until it is needed leaves httpfs usable for everyone else.
void RegisterS3SecretsOnUse(duckdb::PlannerExtensionInput& input, duckdb::SQLStatement& statement) {
  if (statement.type != duckdb::StatementType::CREATE_STATEMENT) {
    return;
  }
  const duckdb::CreateInfo& info = *statement.Cast<duckdb::CreateStatement>().info;
  if (info.type != duckdb::CatalogType::SECRET_ENTRY) {
    return;
  }
  const auto& written = info.Cast<duckdb::CreateSecretInfo>().type;
  std::string name = written ? StringUtil::Lower(written->ToString()) : "";
  std::erase_if(name, [](char letter) { return letter == '\'' || letter == '"'; });
  static std::mutex registering;
  const std::lock_guard lock(registering);
  if (name != kS3SecretType || OwnerOfS3Secrets(*input.context.db)) {
    return;
  }
  SecretManager& manager = SecretManager::Get(input.context);
  duckdb::SecretType type{Identifier(kS3SecretType), KeyValueSecret::Deserialize<KeyValueSecret>, "config",
                          kSecretOwner};
  manager.RegisterSecretType(type);
  for (const char* provider : {"config", "credential_chain"}) {
    duckdb::CreateSecretFunction function{kS3SecretType, Identifier(provider), CreateS3Secret};
    for (const char* key : {"key_id", "secret", "session_token", "profile", "region", "endpoint", "url_style"}) {
      function.named_parameters[Identifier(key)] = LogicalType::VARCHAR;
    }
    function.named_parameters[Identifier("use_ssl")] = LogicalType::BOOLEAN;
    manager.RegisterSecretFunction(std::move(function), duckdb::OnCreateConflict::IGNORE_ON_CONFLICT);
  }
}

// Registering the type a second time is an internal error, which would end the whole database.
class HttpfsGuard : public duckdb::ExtensionCallback {
 public:
  void OnBeginExtensionLoad(duckdb::DatabaseInstance& database, const std::string& name) override {
    if (name == "httpfs" && OwnerOfS3Secrets(database) == kSecretOwner) {
      throw Error(ErrorKind::kUnsupported,
                  "httpfs cannot be loaded after an S3 secret was created. Connect again, and run LOAD httpfs first.");
    }
  }
};

}  // namespace

void RegisterSecrets(duckdb::ExtensionLoader& loader) {
  duckdb::DBConfig& config = duckdb::DBConfig::GetConfig(loader.GetDatabaseInstance());
  duckdb::PlannerExtension::Register(config, {.pre_bind_function = RegisterS3SecretsOnUse});
  duckdb::ExtensionCallback::Register(config, duckdb::make_shared_ptr<HttpfsGuard>());
}

void MountS3(StorageRouter& router, duckdb::DatabaseInstance& database) {
  const auto settings_for = [&database](const std::string& path) {
    const auto transaction = duckdb::CatalogTransaction::GetSystemTransaction(database);
    // The slash lets a folder match a scope that ends with one.
    duckdb::SecretMatch match = SecretManager::Get(database).LookupSecret(transaction, path + "/", kS3SecretType);
    return match.HasMatch() ? SettingsIn(match.GetSecret().Cast<KeyValueSecret>()) : StoreSettings();
  };
  router.MountOnUse("s3", [settings_for] { return LoadClients().s3(settings_for); });
}

}  // namespace lakebed::sql
