#include "lakebed/clients/google_credentials.hpp"

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "duckdb/common/string_util.hpp"
#include "duckdb/common/types/blob.hpp"
#include "lakebed/clients/remote_storage.hpp"
#include "lakebed/storage/backoff.hpp"
#include "lakebed/storage/local.hpp"
#include "lakebed/storage/network.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

constexpr const char* kGoogleScope = "https://www.googleapis.com/auth/cloud-platform";
constexpr const char* kGoogleTokenUrl = "https://oauth2.googleapis.com/token";
constexpr int64_t kHourSeconds = 3600;
constexpr int64_t kLargestCredentialsBytes = 1 << 20;

struct AccessToken {
  std::string text;
  int64_t seconds = kHourSeconds;
};

std::string ReadCredentialsFile(const std::string& path) {
  std::optional<std::string> text = NewLocalStorage()->Read(CanonicalPath(path), kLargestCredentialsBytes);
  if (!text) {
    // People paste the key itself where its path belongs.
    throw Error(ErrorKind::kStorage, "The file ", path.find('{') == std::string::npos ? path : "that was named",
                " does not exist. Give the path of a file of Google credentials");
  }
  return std::move(*text);
}

std::string Base64Url(const std::string& bytes) {
  std::string text = duckdb::Blob::ToBase64(duckdb::string_t(bytes));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

std::string SignRs256(std::string_view pem, const std::string& message) {
  const std::unique_ptr<BIO, int (*)(BIO*)> source(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
      PEM_read_bio_PrivateKey(source.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> signer(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  size_t size = key ? EVP_PKEY_get_size(key.get()) : 0;
  std::string signature(size, '\0');
  if (!key || EVP_DigestSignInit(signer.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1 ||
      EVP_DigestSign(signer.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     reinterpret_cast<const unsigned char*>(message.data()), message.size()) != 1) {
    throw Error(ErrorKind::kStorage, "private_key is not an RSA key. Download the service account's key again");
  }
  return signature.substr(0, size);
}

// The body of the successful reply.
std::string AskForToken(HttpClient& http, const HttpRequest& request) {
  Backoff backoff;
  HttpReply reply;
  do {
    reply = http.Send(request);
  } while (backoff.WaitAfter(reply));
  if (reply.status == 0) {
    throw Error(ErrorKind::kStorage, Unreachable(WithoutSecrets(request.url), reply));
  }
  if (!reply.Succeeded()) {
    // The server's own words may quote the credentials.
    throw Error(ErrorKind::kStorage, WithoutSecrets(request.url), " answered ", reply.status,
                ". Renew the credentials, for instance with: gcloud auth application-default login");
  }
  return std::move(reply.body);
}

AccessToken TokenIn(const std::string& reply) {
  return FromJson(reply, "The token server's reply", [](const Json& json) {
    return AccessToken{std::string(json["access_token"].String()),
                       json["expires_in"].OptionalInt().value_or(kHourSeconds)};
  });
}

AccessToken PostTokenForm(HttpClient& http, const std::string& url, const Properties& fields) {
  const std::string form = EncodeForm(fields);
  return TokenIn(AskForToken(http, {"POST", url, {kFormContent}, form}));
}

AccessToken FromServiceAccount(HttpClient& http, const Json& account) {
  const std::string url = account["token_uri"].StringOr(kGoogleTokenUrl);
  const int64_t now = WallClock() / 1000;
  JsonWriter claims;
  claims.BeginObject().Key("iss").String(account["client_email"].String()).Key("scope").String(kGoogleScope);
  claims.Key("aud").String(url).Key("iat").Int(now).Key("exp").Int(now + kHourSeconds).EndObject();
  const std::string message = Base64Url(R"({"alg":"RS256","typ":"JWT"})") + "." + Base64Url(claims.text());
  const std::string signature = Base64Url(SignRs256(account["private_key"].String(), message));
  return PostTokenForm(
      http, url,
      {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"}, {"assertion", message + "." + signature}});
}

AccessToken FromUser(HttpClient& http, const Json& user) {
  Properties form = {{"grant_type", "refresh_token"}};
  for (const char* key : {"client_id", "client_secret", "refresh_token"}) {
    form[key] = user[key].String();
  }
  return PostTokenForm(http, user["token_uri"].StringOr(kGoogleTokenUrl), form);
}

// Workload identity federation: Google's token in exchange for another provider's.
AccessToken FromExternalAccount(HttpClient& http, const Json& account) {
  const Json source = account["credential_source"];
  std::string subject;
  if (source["file"]) {
    subject = ReadCredentialsFile(source["file"].StringOr());
  } else if (source["url"] && !source["environment_id"]) {
    HttpRequest request{"GET", source["url"].StringOr()};
    for (const auto& [name, value] : source["headers"].TextMap()) {
      request.headers.push_back(name + ": " + value);
    }
    subject = AskForToken(http, request);
  } else {
    throw Error(ErrorKind::kStorage, "an external account's credential_source must be a file or a url");
  }
  if (const Json field = source["format"]["subject_token_field_name"]) {
    subject = FromJson(subject, "The subject token", [&](const Json& json) { return json[field.String()].StringOr(); });
  }
  return PostTokenForm(http, std::string(account["token_url"].String()),
                       {{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                        {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                        {"audience", account["audience"].StringOr()},
                        {"scope", kGoogleScope},
                        {"subject_token", subject},
                        {"subject_token_type", account["subject_token_type"].StringOr()}});
}

AccessToken Impersonate(HttpClient& http, const Json& credentials, const AccessToken& own) {
  JsonWriter body;
  body.BeginObject().Key("scope").BeginArray().String(kGoogleScope).EndArray();
  if (credentials["delegates"]) {
    body.Key("delegates").Raw(credentials["delegates"].Dump());
  }
  const std::string reply = AskForToken(http, {"POST",
                                               std::string(credentials["service_account_impersonation_url"].String()),
                                               {"Content-Type: application/json", "Authorization: Bearer " + own.text},
                                               body.EndObject().text()});
  return FromJson(reply, "The token server's reply",
                  [](const Json& json) { return AccessToken{std::string(json["accessToken"].String())}; });
}

AccessToken FromCredentials(HttpClient& http, const Json& credentials) {
  const std::string_view type = credentials["type"].String();
  if (type == "service_account") {
    return FromServiceAccount(http, credentials);
  }
  if (type == "authorized_user") {
    return FromUser(http, credentials);
  }
  if (type == "impersonated_service_account") {
    return Impersonate(http, credentials, FromCredentials(http, credentials["source_credentials"]));
  }
  if (type == "external_account") {
    const AccessToken token = FromExternalAccount(http, credentials);
    return credentials["service_account_impersonation_url"] ? Impersonate(http, credentials, token) : token;
  }
  throw Error(ErrorKind::kStorage, "the type ", JsonQuote(type), " is not supported. Use a service account or a user");
}

// Away from Google's machines nothing answers, so silence is waited out only if the server is `known_to_exist`.
AccessToken FromMetadataServer(HttpClient& http, bool known_to_exist) {
  if (duckdb::StringUtil::Lower(FirstVariable({"NO_GCE_CHECK"})) == "true") {
    return {};
  }
  const std::string host = FirstVariable({"GCE_METADATA_HOST", "GCE_METADATA_ROOT"});
  const HttpRequest request{.method = "GET",
                            .url = BaseUrl(host.empty() ? "metadata.google.internal" : host, "http") +
                                   "/computeMetadata/v1/instance/service-accounts/default/token",
                            .headers = {"Metadata-Flavor: Google"},
                            .avoids_proxy = true};
  if (!known_to_exist) {
    HttpReply reply = http.Send(request);
    if (reply.headers["metadata-flavor"] != "Google" || reply.status == 404) {
      return {};
    }
    if (reply.Succeeded()) {
      return TokenIn(reply.body);
    }
  }
  return TokenIn(AskForToken(http, request));
}

std::string DefaultCredentialsFile() {
  if (std::string named = FirstVariable({"GOOGLE_APPLICATION_CREDENTIALS"}); !named.empty()) {
    return named;
  }
  const std::string folder = FirstVariable({"CLOUDSDK_CONFIG"});
  const std::string path = JoinPath(folder.empty() ? FirstVariable({"HOME"}) + "/.config/gcloud" : folder,
                                    "application_default_credentials.json");
  return access(path.c_str(), F_OK) == 0 ? path : "";
}

}  // namespace

std::string GoogleCredentials::Token(const std::optional<std::string>& refused) {
  const std::lock_guard lock(mutex_);
  const Millis now = WallClock();
  if (token_ != refused && now < renew_at_) {
    return token_;
  }
  const std::string file = key_file_.empty() ? DefaultCredentialsFile() : key_file_;
  AccessToken token;
  try {
    token = file.empty() ? FromMetadataServer(http_, !token_.empty())
                         : FromJson(ReadCredentialsFile(file), file,
                                    [&](const Json& json) { return FromCredentials(http_, json); });
  } catch (const Error& error) {
    throw Error(ErrorKind::kStorage, "Cannot get a token for Google Cloud Storage: ", error.message());
  }
  token_ = std::move(token.text);
  // At nine tenths of its life.
  renew_at_ = now + std::clamp<int64_t>(token.seconds, 0, kHourSeconds) * 900;
  return token_;
}

}  // namespace lakebed
