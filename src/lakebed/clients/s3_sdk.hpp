#pragma once

#include <aws/s3/S3Client.h>

#include <memory>
#include <string>

#include "lakebed/storage/settings.hpp"

namespace lakebed {

struct S3Connection {
  // It never sends a request again by itself.
  std::unique_ptr<Aws::S3::S3Client> client;
  std::string region;
  // Empty for Amazon's own.
  std::string endpoint;
  // No credentials were found, so requests go unsigned.
  bool anonymous = false;
};

// Completes the settings from the environment, and looks for credentials. Sends nothing to the store.
S3Connection ConnectToS3(const StoreSettings& settings);

}  // namespace lakebed
