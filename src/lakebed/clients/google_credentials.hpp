#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "lakebed/model/metadata.hpp"
#include "lakebed/storage/http.hpp"

namespace lakebed {

// Access tokens from a file of Google credentials, or else from Google's application default credentials: the file in
// GOOGLE_APPLICATION_CREDENTIALS, then gcloud's, then the machine's metadata server. Safe to share between threads.
class GoogleCredentials {
 public:
  GoogleCredentials(HttpClient& http, std::string key_file) : http_(http), key_file_(std::move(key_file)) {}

  // Empty when there are no credentials. Looks anew if the current token is `refused`, or soon to expire.
  std::string Token(const std::optional<std::string>& refused = std::nullopt);

 private:
  HttpClient& http_;
  const std::string key_file_;
  std::mutex mutex_;
  std::string token_;
  Millis renew_at_ = 0;
};

}  // namespace lakebed
