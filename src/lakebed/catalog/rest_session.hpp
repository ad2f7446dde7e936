#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "lakebed/catalog/catalog.hpp"
#include "lakebed/storage/http.hpp"

namespace lakebed {

struct RestReply : HttpReply {
  // The server may have carried out the request, whatever `status` says.
  bool in_doubt = false;
};

// The conversation with one Iceberg REST server: its configuration, the token, and what may be sent again.
class RestSession {
 public:
  // Fetches the server's configuration.
  RestSession(Runtime& runtime, const CatalogOptions& options);

  // `path` follows `/v1/{prefix}`. Only a GET is sent again after it may have arrived.
  RestReply Send(const std::string& method, const std::string& path, std::string_view body = "");
  // Throws kStorage, as in "Cannot list tables: ...", with the remedy and without any secret.
  [[noreturn]] void Fail(std::string_view action, const HttpReply& reply);

  // The server's defaults and overrides, which also hold for every table.
  const Properties& configuration() const { return configuration_; }
  // Fit to be shown.
  const std::string& address() const { return address_; }

 private:
  RestReply Exchange(HttpRequest request);
  RestReply Persist(const HttpRequest& request, bool is_repeatable);
  // Empty when there is none. A new one if the current one is `refused`, or soon to expire.
  std::string Token(const std::string& refused = "");

  Runtime& runtime_;
  std::unique_ptr<HttpClient> http_;
  std::string address_;
  // Up to and including the prefix.
  std::string base_url_;
  Properties configuration_;

  std::string token_url_;
  // The form that asks for a token; empty without client credentials.
  std::string token_form_;
  std::string client_secret_;
  std::recursive_mutex token_mutex_;
  std::string token_;
  Millis renew_token_at_ = 0;
};

}  // namespace lakebed
