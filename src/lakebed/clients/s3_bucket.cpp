#include "lakebed/clients/s3_bucket.hpp"

#include <aws/core/utils/HashingUtils.h>

#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/network.hpp"

namespace lakebed {
namespace {

constexpr int kMostRegionChanges = 3;

// The SDK gives the status of a reply that broke off, too.
bool IsNetworkFailure(const Aws::S3::S3Error& error) {
  return error.GetErrorType() == Aws::S3::S3Errors::NETWORK_CONNECTION;
}

}  // namespace

int StatusOf(const Aws::S3::S3Error& error) {
  return IsNetworkFailure(error) ? -1 : static_cast<int>(error.GetResponseCode());
}

bool LeavesDoubt(const Aws::S3::S3Error& error) {
  // The SDK keeps no status for a reply that it cannot parse.
  return IsNetworkFailure(error) || LeavesDoubt(StatusOf(error)) || error.GetExceptionName() == "Xml Parse Error" ||
         (StatusOf(error) == 200 && error.ShouldRetry());
}

Aws::S3::S3Error BlankReply() {
  Aws::S3::S3Error error(Aws::Client::AWSError<Aws::S3::S3Errors>(
      Aws::S3::S3Errors::UNKNOWN, "", "the reply held no result. Check the endpoint.", /*isRetryable=*/true));
  error.SetResponseCode(Aws::Http::HttpResponseCode::OK);
  return error;
}

std::string ContentMd5(const std::string& bytes) {
  return Aws::Utils::HashingUtils::Base64Encode(Aws::Utils::HashingUtils::CalculateMD5(bytes));
}

bool MeansKeyIsTaken(const Aws::S3::S3Error& error) {
  return StatusOf(error) == 412 || (StatusOf(error) == 409 && error.GetExceptionName() == "FileAlreadyExists");
}

S3Bucket::S3Bucket(S3Dialect dialect, std::string name, StoreSettings settings)
    : dialect_(dialect), name_(std::move(name)), settings_(std::move(settings)) {}

bool S3Bucket::AsksForChecksum(const Aws::S3::S3Error& error) {
  return StatusOf(error) == 400 &&
         duckdb::StringUtil::Lower(error.GetMessage()).find("content-md5") != std::string::npos;
}

bool S3Bucket::WaitAfter(const Aws::S3::S3Error& error, Backoff& backoff) {
  if (IsNetworkFailure(error)) {
    return backoff.WaitBriefly();
  }
  // Any other 409 says that another conditional request for the key is under way.
  const int status = StatusOf(error);
  return !MeansKeyIsTaken(error) && (LeavesDoubt(error) || status == 409 || status == 429 || error.ShouldRetry()) &&
         backoff.WaitLong();
}

std::shared_ptr<const S3Connection> S3Bucket::connection() {
  const std::lock_guard lock(mutex_);
  if (!connection_) {
    connection_ = std::make_shared<S3Connection>(ConnectToS3(dialect_, settings_));
  }
  return connection_;
}

bool S3Bucket::FollowRegion(const S3Connection& used, const Aws::S3::S3Error& error) {
  const auto& headers = error.GetResponseHeaders();
  const auto region = headers.find("x-amz-bucket-region");
  const int status = StatusOf(error);
  if ((status != 301 && status != 307 && status != 400) || region == headers.end() || region->second.empty() ||
      region->second == used.region) {
    return false;
  }
  const std::lock_guard lock(mutex_);
  if (settings_.region != region->second) {
    if (++region_changes_ > kMostRegionChanges) {
      return false;
    }
    settings_.region = region->second;
    connection_.reset();
  }
  return true;
}

void S3Bucket::Fail(std::string_view action, std::string_view path, const Aws::S3::S3Error& error) {
  const std::shared_ptr<const S3Connection> used = connection();
  const std::string store = used->endpoint.empty() ? "Amazon S3 in " + used->region : WithoutSecrets(used->endpoint);
  const int status = StatusOf(error);
  const std::string& code = error.GetExceptionName();
  // A store's own message is left out when it is about credentials, since it may quote them.
  const std::string answer = Concat(store, " answered ", status, code.empty() ? "" : " ", code);
  std::string reason;
  if (IsNetworkFailure(error)) {
    reason = Concat(store, " could not be reached (", error.GetMessage(), "). Check the endpoint and the network.");
  } else if (error.GetErrorType() == Aws::S3::S3Errors::NO_SUCH_BUCKET) {
    reason = Concat("the bucket ", name_, " does not exist at ", store, ". Create it, or correct the path.");
  } else if (status == 401 || status == 403 || (status == 400 && code.empty()) ||
             code.find("Token") != std::string::npos || code.starts_with("Authorization")) {
    reason = Concat(answer, used->anonymous ? ", and no credentials were found." : ": it refused the credentials.",
                    dialect_ == S3Dialect::kOss
                        ? " Set OSS_ACCESS_KEY_ID and OSS_ACCESS_KEY_SECRET, or use CREATE SECRET (TYPE oss"
                        : " Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use CREATE SECRET (TYPE s3",
                    ", ...), with a key that has access to this path.");
  } else if (status < 0 && LeavesDoubt(error)) {
    reason = Concat(store, " did not answer as S3 would. Check the endpoint.");
  } else if (status < 0) {
    reason = Concat("the request to ", store, " could not be made. Check the bucket's name and the endpoint.");
  } else {
    reason = Concat(answer, ": ", error.GetMessage());
  }
  if (!LeavesDoubt(error) || !is_known_to_exist) {
    // The user may now correct the environment.
    const std::lock_guard lock(mutex_);
    connection_.reset();
  }
  throw Error(ErrorKind::kStorage, "Cannot ", action, " ", path, ": ", reason);
}

}  // namespace lakebed
