#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "duckdb/common/string_util.hpp"
#include "lakebed/model/json.hpp"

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

// For one step of a path, or one value of a query or a form.
inline std::string UrlEncode(std::string_view text) { return duckdb::StringUtil::URLEncode(std::string(text)); }

}  // namespace lakebed
