#include "lakebed/clients/s3_buckets.hpp"

#include <unistd.h>

#include <tuple>

#include "lakebed/clients/remote_storage.hpp"
#include "lakebed/storage/network.hpp"

namespace lakebed {
namespace {

constexpr size_t kMostCachedBuckets = 64;

void ApplyS3Grant(const Properties& granted, StoreSettings& settings) {
  const auto value = [&](const char* key, const std::string& fallback = "") {
    const auto found = granted.find(key);
    return found == granted.end() ? fallback : found->second;
  };
  if (granted.contains("s3.access-key-id")) {
    settings.key_id = value("s3.access-key-id");
    settings.secret = value("s3.secret-access-key");
    settings.session_token = value("s3.session-token");
  }
  settings.region = value("s3.region", value("client.region", settings.region));
  // The user's endpoint wins, since a catalog often knows the store by an address within its own network.
  if (settings.endpoint.empty()) {
    settings.endpoint = value("s3.endpoint");
  }
  if (!settings.path_style && granted.contains("s3.path-style-access")) {
    settings.path_style = value("s3.path-style-access") == "true";
  }
}

// Leaves nothing for the AWS variables to fill in: Amazon's keys are not Alibaba's business.
void ApplyOssVariables(StoreSettings& settings) {
  if (settings.key_id.empty()) {
    settings.key_id = FirstVariable({"OSS_ACCESS_KEY_ID"});
    settings.secret = FirstVariable({"OSS_ACCESS_KEY_SECRET"});
    settings.session_token = FirstVariable({"OSS_SESSION_TOKEN"});
  }
  settings.endpoint = BaseUrl(settings.endpoint.empty() ? FirstVariable({"OSS_ENDPOINT"}) : settings.endpoint, "https");
  if (settings.endpoint.empty()) {
    throw Error(ErrorKind::kInvalidInput,
                "An oss:// path needs the endpoint of its bucket's region. Give it with CREATE ",
                "SECRET (TYPE oss, ENDPOINT 'oss-cn-hangzhou.aliyuncs.com', ...), or in OSS_ENDPOINT.");
  }
  if (settings.region.empty()) {
    settings.region = kDefaultS3Region;
  }
  // OSS refuses a bucket in the path.
  settings.path_style = settings.path_style.value_or(false);
}

}  // namespace

S3Object S3Buckets::Locate(const std::string& path) {
  BucketAndKey name = SplitObjectPath(path);
  StoreSettings settings = settings_for_(path);
  if (dialect_ == S3Dialect::kOss) {
    ApplyOssVariables(settings);
  } else {
    ApplyS3Grant(grants_.SettingsFor(path), settings);
  }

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
  std::shared_ptr<S3Bucket>& bucket = (*buckets_)[{name.bucket, settings}];
  if (!bucket) {
    bucket = std::make_shared<S3Bucket>(dialect_, name.bucket, settings);
  }
  return {bucket, std::move(name.key), path};
}

}  // namespace lakebed
