#include "lakebed/catalog/rest_session.hpp"

#include <algorithm>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/catalog/clients.hpp"
#include "lakebed/catalog/options.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/storage/network.hpp"

namespace lakebed {
namespace {

// A server that answers may just be busy. One that does not is more likely a wrong address, and the user is waiting.
constexpr Millis kBusyServerPatience = 10'000;
constexpr Millis kSilentServerPatience = 2'000;
constexpr Millis kLongestRestWait = 1'000;
constexpr size_t kLongestServerMessage = 500;

std::string WithoutFinalSlashes(std::string url) {
  url.erase(url.find_last_not_of('/') + 1);
  return url;
}

// What the server says in an Iceberg or an OAuth error. Empty for anything else, such as a proxy's page.
std::string ServerMessage(const std::string& body) {
  try {
    JsonParser parser;
    const Json error = parser.Parse(body, "")["error"];
    return error.IsObject() ? error["message"].StringOr() : error.StringOr();
  } catch (const Error&) {
    return "";
  }
}

bool RefusesToken(int status) { return status == 401 || status == 419; }

}  // namespace

RestSession::RestSession(Runtime& runtime, const CatalogOptions& options)
    : runtime_(runtime),
      http_(LoadClients().http()),
      address_(WithoutFinalSlashes(options.address)),
      token_url_(OptionOr(options, "oauth2_server_uri", address_ + "/v1/oauth/tokens")),
      client_secret_(OptionOr(options, "client_secret")),
      token_(OptionOr(options, "token")) {
  if (WithoutSecrets(address_) != address_) {
    throw Error(ErrorKind::kInvalidInput, "A REST catalog's address takes no user, password or query. Use the options ",
                "WAREHOUSE, TOKEN, or CLIENT_ID and CLIENT_SECRET.");
  }
  const std::string client_id = OptionOr(options, "client_id");
  if (client_id.empty() != client_secret_.empty() || (!client_id.empty() && !token_.empty())) {
    throw Error(ErrorKind::kInvalidInput, "Give a REST catalog either TOKEN, or both CLIENT_ID and CLIENT_SECRET.");
  }
  if (!client_id.empty()) {
    token_form_ = Concat("grant_type=client_credentials&client_id=", UrlEncode(client_id),
                         "&client_secret=", UrlEncode(client_secret_),
                         "&scope=", UrlEncode(OptionOr(options, "oauth2_scope", "catalog")));
  }

  const std::string warehouse = OptionOr(options, "warehouse");
  const RestReply reply =
      Exchange({"GET", address_ + "/v1/config" + (warehouse.empty() ? "" : "?warehouse=" + UrlEncode(warehouse))});
  if (!reply.Succeeded()) {
    Fail("read the configuration", reply);
  }
  JsonParser parser;
  const Json json = parser.Parse(reply.body, "The configuration from " + address_);
  configuration_ = json["overrides"].TextMap();
  const std::string prefix = json["overrides"]["prefix"].StringOr(json["defaults"]["prefix"].StringOr());
  configuration_.merge(json["defaults"].TextMap());
  const std::string server = WithoutFinalSlashes(json["overrides"]["uri"].StringOr(address_));
  if (address_.starts_with("https:") && !server.starts_with("https:")) {
    throw Error(ErrorKind::kStorage, "The REST catalog at ", address_, " asks to go on without TLS, at ",
                WithoutSecrets(server), ". Attach that address if you trust the network.");
  }
  base_url_ = WithoutFinalSlashes(server + "/v1/" + prefix);
}

RestReply RestSession::Send(const std::string& method, const std::string& path, std::string_view body) {
  return Exchange({method, base_url_ + path, {}, body});
}

RestReply RestSession::Exchange(HttpRequest request) {
  const auto send = [&](const std::string& token) {
    request.headers = {"Content-Type: application/json", "X-Iceberg-Access-Delegation: vended-credentials"};
    if (!token.empty()) {
      request.headers.push_back("Authorization: Bearer " + token);
    }
    return Persist(request, request.method == "GET");
  };
  const std::string token = Token();
  RestReply reply = send(token);
  return RefusesToken(reply.status) && !reply.in_doubt && !token_form_.empty() ? send(Token(token)) : reply;
}

RestReply RestSession::Persist(const HttpRequest& request, bool is_repeatable) {
  const Millis start = runtime_.Now();
  for (Millis wait = 10;; wait = std::min(wait * 2, kLongestRestWait)) {
    RestReply reply{http_->Send(request)};
    const bool failed = reply.status == 0 || reply.status >= 500;
    reply.in_doubt = !is_repeatable && !reply.Succeeded() && reply.times_sent > (failed ? 0 : 1);
    // A plain 500 is the server's own verdict, which another attempt would only repeat.
    const bool may_pass = reply.status == 429 || (failed && reply.status != 500 && reply.status != 501);
    const Millis patience = reply.status == 0 ? kSilentServerPatience : kBusyServerPatience;
    if (!may_pass || reply.in_doubt || reply.is_hopeless || runtime_.Now() - start > patience) {
      return reply;
    }
    runtime_.Sleep(wait / 2 + static_cast<Millis>(runtime_.Random() % (wait / 2)));
  }
}

std::string RestSession::Token(const std::string& refused) {
  const std::lock_guard lock(token_mutex_);
  if (token_form_.empty() || (token_ != refused && runtime_.Now() < renew_token_at_)) {
    return token_;
  }
  const Millis asked = runtime_.Now();
  const RestReply reply =
      Persist({"POST", token_url_, {"Content-Type: application/x-www-form-urlencoded"}, token_form_}, true);
  if (!reply.Succeeded()) {
    Fail("get a token from " + WithoutSecrets(token_url_), reply);
  }
  JsonParser parser;
  const Json json = parser.Parse(reply.body, "The reply from " + WithoutSecrets(token_url_));
  const std::string_view token = json["access_token"].String();
  if (std::ranges::any_of(token, [](unsigned char byte) { return byte < ' '; })) {
    json["access_token"].Reject("one line of text");
  }
  token_ = token;
  constexpr int64_t kDaySeconds = 24 * 60 * 60;
  const int64_t seconds = json["expires_in"].IsInt() ? json["expires_in"].Int() : kDaySeconds;
  // At nine tenths of its life.
  renew_token_at_ = asked + std::clamp<int64_t>(seconds, 0, kDaySeconds) * 900;
  return token_;
}

void RestSession::Fail(std::string_view action, const HttpReply& reply) {
  if (reply.status == 0) {
    throw Error(ErrorKind::kStorage, "Cannot ", action, ": the REST catalog at ", address_, " could not be reached (",
                reply.body, "). Check the address and the network",
                reply.is_hopeless ? ", and name a private certificate authority in SSL_CERT_FILE." : ".");
  }
  std::string message = ServerMessage(reply.body);
  const std::lock_guard lock(token_mutex_);
  for (const std::string& secret : {token_, client_secret_, UrlEncode(client_secret_)}) {
    message = secret.empty() ? message : duckdb::StringUtil::Replace(message, secret, "***");
  }
  if (message.size() > kLongestServerMessage) {
    message.resize(message.rfind(' ', kLongestServerMessage) + 1);
  }
  const bool is_denied = RefusesToken(reply.status) || reply.status == 403;
  throw Error(ErrorKind::kStorage, "Cannot ", action, ": the REST catalog at ", address_, " answered ", reply.status,
              message.empty() ? "" : " (" + message + ")", ".",
              is_denied ? " Attach it with a TOKEN, or a CLIENT_ID and CLIENT_SECRET, that may do this." : "");
}

}  // namespace lakebed
