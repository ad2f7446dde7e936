#include "lakebed/catalog/rest_session.hpp"

#include <algorithm>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/catalog/clients.hpp"
#include "lakebed/catalog/options.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/storage/backoff.hpp"
#include "lakebed/storage/network.hpp"

namespace lakebed {
namespace {

constexpr size_t kLongestServerMessage = 500;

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
      address_(BaseUrl(options.address, "https")),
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
    token_form_ = EncodeForm({{"grant_type", "client_credentials"},
                              {"client_id", client_id},
                              {"client_secret", client_secret_},
                              {"scope", OptionOr(options, "oauth2_scope", "catalog")}});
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
  const std::string server = BaseUrl(json["overrides"]["uri"].StringOr(address_), "https");
  if (address_.starts_with("https:") && !server.starts_with("https:")) {
    throw Error(ErrorKind::kStorage, "The REST catalog at ", address_, " asks to go on without TLS, at ",
                WithoutSecrets(server), ". Attach that address if you trust the network.");
  }
  base_url_ = BaseUrl(server + "/v1/" + prefix, "https");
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
  for (Backoff backoff;;) {
    RestReply reply{http_->Send(request)};
    reply.in_doubt = !is_repeatable && !reply.Succeeded() && reply.times_sent > (LeavesDoubt(reply.status) ? 0 : 1);
    // A plain 500 is often the server's own verdict, which another attempt would only repeat.
    if (reply.in_doubt || !(reply.status == 500 ? backoff.WaitBriefly() : backoff.WaitAfter(reply))) {
      return reply;
    }
  }
}

std::string RestSession::Token(const std::string& refused) {
  const std::lock_guard lock(token_mutex_);
  if (token_form_.empty() || (token_ != refused && runtime_.Now() < renew_token_at_)) {
    return token_;
  }
  const Millis asked = runtime_.Now();
  const RestReply reply = Persist({"POST", token_url_, {kFormContent}, token_form_}, true);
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
    throw Error(ErrorKind::kStorage, "Cannot ", action, ": ", Unreachable("the REST catalog at " + address_, reply));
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
