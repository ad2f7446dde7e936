#include "lakebed/storage/network.hpp"

#include <unistd.h>

#include <cstdlib>

namespace lakebed {

std::string FirstVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') {
      return value;
    }
  }
  return "";
}

std::string TrustedCertificates() {
  if (std::string named = FirstVariable({"SSL_CERT_FILE", "CURL_CA_BUNDLE"}); !named.empty()) {
    return named;
  }
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) {
      return path;
    }
  }
  return "";
}

std::string WithoutSecrets(const std::string& url) {
  const size_t separator = url.find("://");
  const size_t start = separator == std::string::npos ? 0 : separator + 3;
  // People leave `/`, `?` and `@` unescaped in passwords, so anything before the last `@` may be part of one. If a
  // query starts there too, so may anything after it.
  const size_t at = url.rfind('@');
  const size_t query = url.find_first_of("?#", start);
  if (at == std::string::npos || at < start) {
    return url.substr(0, query);
  }
  return url.substr(0, start) + (query < at ? "..." : url.substr(at + 1, query - at - 1));
}

}  // namespace lakebed
