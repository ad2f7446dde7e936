#include "lakebed/catalog/http.hpp"

#include <curl/curl.h>
#include <unistd.h>

#include <memory>
#include <new>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/storage/network.hpp"

namespace lakebed {
namespace {

constexpr long kHttpConnectSeconds = 3;
// How long a server may say nothing.
constexpr long kHttpStallSeconds = 30;

size_t ReceiveBody(char* data, size_t, size_t size, void* reply) {
  std::string& body = static_cast<HttpReply*>(reply)->body;
  if (body.size() + size > static_cast<size_t>(kMaxJsonBytes)) {
    return CURL_WRITEFUNC_ERROR;
  }
  body.append(data, size);
  return size;
}

int CountSending(void* reply, char*, char*, int, int) {
  ++static_cast<HttpReply*>(reply)->times_sent;
  return CURL_PREREQFUNC_OK;
}

}  // namespace

HttpClient::HttpClient() : process_(getpid()) {
  static std::once_flag started;
  std::call_once(started, [] { curl_global_init(CURL_GLOBAL_DEFAULT); });
}

HttpClient::~HttpClient() {
  ForgetParentsHandles();
  for (void* handle : idle_) {
    curl_easy_cleanup(handle);
  }
}

// After a fork, even closing them would end the parent's TLS sessions.
void HttpClient::ForgetParentsHandles() {
  if (std::exchange(process_, getpid()) != getpid()) {
    idle_.clear();
  }
}

void* HttpClient::Borrow() {
  const std::lock_guard lock(mutex_);
  ForgetParentsHandles();
  if (idle_.empty()) {
    CURL* handle = curl_easy_init();
    return handle != nullptr ? handle : throw std::bad_alloc();
  }
  void* handle = idle_.back();
  idle_.pop_back();
  return handle;
}

HttpReply HttpClient::Send(const HttpRequest& request) {
  const auto give_back = [this](CURL* handle) {
    curl_easy_reset(handle);
    const std::lock_guard lock(mutex_);
    idle_.push_back(handle);
  };
  // An empty Expect saves the round trip that libcurl would spend before a large body.
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(curl_slist_append(nullptr, "Expect:"),
                                                                   curl_slist_free_all);
  for (const std::string& header : request.headers) {
    curl_slist_append(headers.get(), header.c_str());
  }
  const std::unique_ptr<CURL, decltype(give_back)> borrowed(Borrow(), give_back);
  CURL* handle = borrowed.get();

  HttpReply reply;
  curl_easy_setopt(handle, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "POST") {
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request.body.data());
  }
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "Lakebed");
  curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, kHttpConnectSeconds);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, kHttpStallSeconds);
  if (const std::string certificates = TrustedCertificates(); !certificates.empty()) {
    curl_easy_setopt(handle, CURLOPT_CAINFO, certificates.c_str());
  }
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, ReceiveBody);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &reply);
  curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, CountSending);
  curl_easy_setopt(handle, CURLOPT_PREREQDATA, &reply);

  if (const CURLcode code = curl_easy_perform(handle); code != CURLE_OK) {
    reply.body = curl_easy_strerror(code);
    reply.is_hopeless = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
                        code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_WRITE_ERROR;
    return reply;
  }
  long status = 0;
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
  reply.status = static_cast<int>(status);
  return reply;
}

std::string UrlEncode(std::string_view text) { return duckdb::StringUtil::URLEncode(std::string(text)); }

}  // namespace lakebed
