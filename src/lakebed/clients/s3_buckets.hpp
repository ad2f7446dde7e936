#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "lakebed/clients/grants.hpp"
#include "lakebed/clients/s3_bucket.hpp"

namespace lakebed {

// Chooses the settings for each path, and keeps the connections. A catalog's grant comes before the user's settings.
class S3Buckets {
 public:
  S3Buckets(S3Dialect dialect, SettingsSource settings_for)
      : dialect_(dialect), settings_for_(std::move(settings_for)) {}

  S3Object Locate(const std::string& path);
  void Authorize(const Grant& grant) { grants_.Add(grant); }

 private:
  using Cache = std::map<std::pair<std::string, StoreSettings>, std::shared_ptr<S3Bucket>>;

  const S3Dialect dialect_;
  const SettingsSource settings_for_;
  Grants grants_{"s3.session-token-expires-at-ms"};
  std::mutex mutex_;
  std::unique_ptr<Cache> buckets_;
  pid_t process_ = 0;
};

}  // namespace lakebed
