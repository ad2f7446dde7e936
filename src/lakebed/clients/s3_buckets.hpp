#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "lakebed/clients/s3_bucket.hpp"

namespace lakebed {

// Chooses the settings for each path, and keeps the connections. A catalog's grant comes before the user's settings.
class S3Buckets {
 public:
  explicit S3Buckets(SettingsSource settings_for) : settings_for_(std::move(settings_for)) {}

  S3Object Locate(const std::string& path);
  void Authorize(const Grant& grant);

 private:
  using Cache = std::map<std::pair<std::string, StoreSettings>, std::shared_ptr<S3Bucket>>;

  // The one for the nearest folder.
  std::optional<Grant> GrantFor(std::string_view path);
  StoreSettings SettingsFor(const std::string& path);

  SettingsSource settings_for_;
  std::mutex mutex_;
  std::map<std::string, Grant, std::less<>> grants_;
  std::unique_ptr<Cache> buckets_;
  pid_t process_ = 0;
};

}  // namespace lakebed
