#pragma once

#include <aws/s3/S3Client.h>

#include <cstdint>
#include <memory>
#include <string>

#include "lakebed/storage/settings.hpp"

namespace lakebed {

// Alibaba's OSS speaks S3, but for how it creates an object only if there is none.
enum class S3Dialect : uint8_t { kAmazon, kOss };

inline constexpr const char* kDefaultS3Region = "us-east-1";

struct S3Connection {
  // It never sends a request again by itself.
  std::unique_ptr<Aws::S3::S3Client> client;
  std::string region;
  // Empty for Amazon's own.
  std::string endpoint;
  // No credentials were found, so requests go unsigned.
  bool anonymous = false;
};

// Does its work once in a process, and sends nothing.
void StartAwsSdk();

// Needs the SDK started. Completes the settings from the environment, and looks for credentials. Sends nothing to the
// store.
S3Connection ConnectToS3(S3Dialect dialect, const StoreSettings& settings);

}  // namespace lakebed
