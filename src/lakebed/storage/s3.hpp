#pragma once

#include <compare>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "lakebed/storage/storage.hpp"

namespace lakebed {

// How to reach a store. What is empty comes from the AWS SDK's environment variables, files and roles.
struct S3Settings {
  std::string key_id;
  std::string secret;
  std::string session_token;
  // Without a key: the profile in the AWS configuration files that has the credentials.
  std::string profile;
  std::string region;
  // With its scheme.
  std::string endpoint;
  // Whether the bucket goes in a URL's path and not its host. By default it does only with an endpoint.
  std::optional<bool> path_style;

  auto operator<=>(const S3Settings&) const = default;
};

using S3SettingsSource = std::function<S3Settings(const std::string& path)>;

// Serves `s3://` paths. It starts the SDK, and touches the network, only when it is first asked for a file.
std::shared_ptr<Storage> NewS3Storage(S3SettingsSource settings_for);

}  // namespace lakebed
