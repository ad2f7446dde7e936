#include <curl/curl.h>
#include <unistd.h>

#include <memory>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "duckdb/common/string_util.hpp"
#include "lakebed/clients/module.hpp"
#include "lakebed/storage/network.hpp"

namespace lakebed {
namespace {

constexpr long kHttpConnectSeconds = 3;
// How long a server may say nothing.
constexpr long kHttpStallSeconds = 30;
constexpr int64_t kLongestRefusalBytes = 16 << 20;

struct Transfer {
  CURL* handle;
  int64_t limit;
  HttpReply reply;
};

int StatusSoFar(CURL* handle) {
  long status = 0;
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

size_t ReceiveBody(char* data, size_t, size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  std::string& body = transfer.reply.body;
  const bool is_success = StatusSoFar(transfer.handle) < 300;
  if (std::cmp_greater(body.size() + size, is_success ? transfer.limit : kLongestRefusalBytes)) {
    transfer.reply.is_above_limit = is_success;
    return CURL_WRITEFUNC_ERROR;
  }
  body.append(data, size);
  return size;
}

int CountSending(void* reply, char*, char*, int, int) {
  ++static_cast<HttpReply*>(reply)->times_sent;
  return CURL_PREREQFUNC_OK;
}

void SetTransferOptions(const HttpRequest& request, Transfer& transfer) {
  CURL* handle = transfer.handle;
  curl_easy_setopt(handle, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "POST" || request.method == "PUT") {
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    // Given null, libcurl would send standard input.
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
  }
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "Lakebed");
  if (!request.wants_raw_bytes) {
    curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "");
  }
  if (request.avoids_proxy) {
    curl_easy_setopt(handle, CURLOPT_NOPROXY, "*");
  }
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, kHttpConnectSeconds);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, kHttpStallSeconds);
  if (const std::string certificates = TrustedCertificates(); !certificates.empty()) {
    curl_easy_setopt(handle, CURLOPT_CAINFO, certificates.c_str());
  }
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, ReceiveBody);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, CountSending);
  curl_easy_setopt(handle, CURLOPT_PREREQDATA, &transfer.reply);
}

class CurlClient : public HttpClient {
 public:
  CurlClient() {
    static std::once_flag started;
    std::call_once(started, [] { curl_global_init(CURL_GLOBAL_DEFAULT); });
  }

  ~CurlClient() override {
    ForgetParentsHandles();
    for (CURL* handle : idle_) {
      curl_easy_cleanup(handle);
    }
  }

  HttpReply Send(const HttpRequest& request) override {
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
    Transfer transfer{handle, request.limit};
    SetTransferOptions(request, transfer);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers.get());

    const CURLcode code = curl_easy_perform(handle);
    HttpReply reply = std::move(transfer.reply);
    if (code != CURLE_OK) {
      reply.body = curl_easy_strerror(code);
      reply.is_hopeless = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
                          code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL ||
                          code == CURLE_WRITE_ERROR;
      return reply;
    }
    reply.status = StatusSoFar(handle);
    for (curl_header* header = nullptr; (header = curl_easy_nextheader(handle, CURLH_HEADER, -1, header)) != nullptr;) {
      reply.headers[duckdb::StringUtil::Lower(header->name)] = header->value;
    }
    return reply;
  }

 private:
  // After a fork, even closing them would end the parent's TLS sessions.
  void ForgetParentsHandles() {
    if (std::exchange(process_, getpid()) != getpid()) {
      idle_.clear();
    }
  }

  CURL* Borrow() {
    const std::lock_guard lock(mutex_);
    ForgetParentsHandles();
    if (idle_.empty()) {
      CURL* handle = curl_easy_init();
      return handle != nullptr ? handle : throw std::bad_alloc();
    }
    CURL* handle = idle_.back();
    idle_.pop_back();
    return handle;
  }

  std::mutex mutex_;
  // Each has its connections.
  std::vector<CURL*> idle_;
  pid_t process_ = getpid();
};

}  // namespace

std::unique_ptr<HttpClient> NewHttpClient() { return std::make_unique<CurlClient>(); }

}  // namespace lakebed
