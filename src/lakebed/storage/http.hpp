#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lakebed/model/json.hpp"
#include "lakebed/model/metadata.hpp"

namespace lakebed {

struct HttpRequest {
  std::string method;
  std::string url;
  // Whole lines.
  std::vector<std::string> headers;
  std::string_view body;
  // The most bytes of a successful reply.
  int64_t limit = kMaxJsonBytes;
  // For a file's own bytes, which must not be compressed or decompressed on the way.
  bool wants_raw_bytes = false;
  // For an address that only this machine can reach.
  bool avoids_proxy = false;
};

struct HttpReply {
  // 0 when no whole reply came, and then `body` says why.
  int status = 0;
  std::string body;
  // With names in lower case.
  std::map<std::string, std::string> headers;
  // How often the request went out. libcurl sends it again when a connection that it reused breaks.
  int times_sent = 0;
  // Trying again cannot help, as with a certificate that is not trusted.
  bool is_hopeless = false;
  bool is_above_limit = false;

  bool Succeeded() const { return status >= 200 && status < 300; }
};

// Keeps connections open between requests, verifies TLS, and follows no redirect. Safe to share between threads.
class HttpClient {
 public:
  virtual ~HttpClient() = default;
  virtual HttpReply Send(const HttpRequest& request) = 0;
};

// Whether a request that got this status, or 0 for no reply, may have been carried out without our hearing of it.
// Some gateways answer 408 when it is the server behind them that is slow.
inline bool LeavesDoubt(int status) { return status == 0 || status == 408 || (status >= 500 && status != 501); }

// For one step of a path, or one value of a query or a form.
std::string UrlEncode(std::string_view text);
std::string EncodeForm(const Properties& fields);
inline constexpr const char* kFormContent = "Content-Type: application/x-www-form-urlencoded";

// Why a request to `server` got no reply, with the remedy.
std::string Unreachable(std::string_view server, const HttpReply& reply);
// The address with `scheme://` before it unless it has a scheme, and without final slashes.
std::string BaseUrl(std::string address, std::string_view scheme);

}  // namespace lakebed
