#pragma once

#include <sys/types.h>

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace lakebed {

struct HttpRequest {
  std::string method;
  std::string url;
  // Whole lines.
  std::vector<std::string> headers;
  std::string body;
};

struct HttpReply {
  // 0 when no whole reply came, and then `body` says why.
  int status = 0;
  std::string body;
  // How often the request went out. libcurl sends it again when a connection that it reused breaks.
  int times_sent = 0;
  // Trying again cannot help, as with a certificate that is not trusted.
  bool is_hopeless = false;
};

// Keeps connections open between requests, verifies TLS, and follows no redirect. Safe to share between threads.
class HttpClient {
 public:
  HttpClient();
  ~HttpClient();

  HttpReply Send(const HttpRequest& request);

 private:
  void* Borrow();
  void ForgetParentsHandles();

  std::mutex mutex_;
  // libcurl's handles, each with its connections.
  std::vector<void*> idle_;
  pid_t process_;
};

// For one step of a path, or one value of a query or a form.
std::string UrlEncode(std::string_view text);

}  // namespace lakebed
