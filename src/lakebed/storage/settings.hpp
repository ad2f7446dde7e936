#pragma once

#include <compare>
#include <functional>
#include <optional>
#include <string>

namespace lakebed {

// What a secret says on how to reach a store. Each store takes what is empty from its own environment variables.
struct StoreSettings {
  // With its scheme. HDFS takes several, separated by commas.
  std::string endpoint;

  // S3 and OSS.
  std::string key_id;
  std::string secret;
  std::string session_token;
  std::string region;
  // Without a key: the profile in the AWS configuration files that has the credentials.
  std::string profile;
  // Whether the bucket goes in a URL's path and not its host. By default it does only with an S3 endpoint.
  std::optional<bool> path_style;

  // An OAuth2 access token for Google, or a delegation token for HDFS.
  std::string token;
  // A file of Google credentials.
  std::string key_file;
  // Whom HDFS takes the requests to come from.
  std::string user;

  auto operator<=>(const StoreSettings&) const = default;
};

using SettingsSource = std::function<StoreSettings(const std::string& path)>;

}  // namespace lakebed
