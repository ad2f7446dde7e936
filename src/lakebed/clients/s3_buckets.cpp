#include "lakebed/clients/s3_buckets.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <chrono>

#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

constexpr std::string_view kS3Prefix = "s3://";
constexpr size_t kMostCachedBuckets = 64;
// A grant is renewed when it has less than the first to live, and is not replaced while it has more than the second.
constexpr Millis kRenewGrantBelow = 60'000;
constexpr Millis kKeepGrantAbove = 10 * 60'000;

std::optional<Millis> TimeLeft(const Grant& grant) {
  const auto found = grant.settings.find("s3.session-token-expires-at-ms");
  if (found == grant.settings.end()) {
    return std::nullopt;
  }
  Millis expiry = 0;
  std::from_chars(found->second.data(), found->second.data() + found->second.size(), expiry);
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::max<Millis>(expiry, 0) - std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

void ApplyGrant(const Grant& grant, StoreSettings& settings) {
  const auto value = [&](const char* key, const std::string& fallback = "") {
    const auto found = grant.settings.find(key);
    return found == grant.settings.end() ? fallback : found->second;
  };
  if (grant.settings.contains("s3.access-key-id")) {
    settings.key_id = value("s3.access-key-id");
    settings.secret = value("s3.secret-access-key");
    settings.session_token = value("s3.session-token");
  }
  settings.region = value("s3.region", value("client.region", settings.region));
  // The user's endpoint wins, since a catalog often knows the store by an address within its own network.
  if (settings.endpoint.empty()) {
    settings.endpoint = value("s3.endpoint");
  }
  if (!settings.path_style && grant.settings.contains("s3.path-style-access")) {
    settings.path_style = value("s3.path-style-access") == "true";
  }
}

bool IsBucketName(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '.' || letter == '_';
  });
}

}  // namespace

S3Object S3Buckets::Locate(const std::string& path) {
  const size_t slash = path.find('/', kS3Prefix.size());
  const std::string name = path.substr(kS3Prefix.size(), slash - kS3Prefix.size());
  if (!IsBucketName(name)) {
    // The path is not shown, since people put keys there.
    throw Error(ErrorKind::kInvalidInput,
                "An S3 path must start with s3:// and a bucket's name. Give credentials and an endpoint with CREATE "
                "SECRET (TYPE s3, ...) or the AWS environment variables.");
  }
  const StoreSettings settings = SettingsFor(path);

  const std::lock_guard lock(mutex_);
  if (process_ != getpid()) {
    // After a fork the connections are the parent's. Even closing them would end its TLS sessions.
    std::ignore = buckets_.release();
    buckets_ = std::make_unique<Cache>();
    process_ = getpid();
  }
  if (buckets_->size() > kMostCachedBuckets) {
    buckets_->clear();
  }
  std::shared_ptr<S3Bucket>& bucket = (*buckets_)[{name, settings}];
  if (!bucket) {
    bucket = std::make_shared<S3Bucket>(name, settings);
  }
  return {bucket, slash == std::string::npos ? "" : path.substr(slash + 1), path};
}

void S3Buckets::Authorize(const Grant& grant) {
  const std::lock_guard lock(mutex_);
  // Catalogs vend new keys with every answer, and new keys mean new connections.
  Grant& current = grants_[grant.prefix];
  if (TimeLeft(current).value_or(0) <= kKeepGrantAbove) {
    current = grant;
  }
  current.renew = grant.renew;
}

std::optional<Grant> S3Buckets::GrantFor(std::string_view path) {
  const std::lock_guard lock(mutex_);
  for (; !grants_.empty(); path = ParentOf(path)) {
    if (const auto found = grants_.find(path); found != grants_.end()) {
      return found->second;
    }
    if (ParentOf(path) == path) {
      break;
    }
  }
  return std::nullopt;
}

StoreSettings S3Buckets::SettingsFor(const std::string& path) {
  StoreSettings settings = settings_for_(path);
  std::optional<Grant> grant = GrantFor(path);
  if (grant && grant->renew && TimeLeft(*grant).value_or(kRenewGrantBelow) < kRenewGrantBelow) {
    grant->renew();
    grant = GrantFor(path);
  }
  if (grant && TimeLeft(*grant).value_or(1) > 0) {
    ApplyGrant(*grant, settings);
  }
  return settings;
}

}  // namespace lakebed
