#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "lakebed/clients/s3_sdk.hpp"
#include "lakebed/storage/backoff.hpp"
#include "lakebed/storage/storage.hpp"

namespace lakebed {

// The HTTP status of a failure; negative when no reply came.
int StatusOf(const Aws::S3::S3Error& error);
// Whether the store may have carried out the request all the same.
bool LeavesDoubt(const Aws::S3::S3Error& error);
// Whether a conditional write found the key taken.
bool MeansKeyIsTaken(const Aws::S3::S3Error& error);
// Stands for a 200 without the document that was due. S3 sends the status of a long request before it knows how that
// ends, and the SDK takes a reply that stops there for a success.
Aws::S3::S3Error BlankReply();
// The value of a Content-MD5 header.
std::string ContentMd5(const std::string& bytes);

// One bucket as one set of settings reaches it. Safe to share between threads.
class S3Bucket {
 public:
  enum class Conditions : uint8_t { kUntested, kUnderTest, kObeyed, kIgnored };

  S3Bucket(S3Dialect dialect, std::string name, StoreSettings settings);

  S3Dialect dialect() const { return dialect_; }
  const std::string& name() const { return name_; }
  std::shared_ptr<const S3Connection> connection();

  // Calls `send` with the client until it gives a success or a failure that is not worth another attempt.
  template <typename Send>
  auto Retry(const Send& send) {
    for (Backoff backoff;;) {
      const std::shared_ptr<const S3Connection> used = connection();
      const bool had_checksum = needs_checksums;
      auto outcome = send(*used->client);
      if (outcome.IsSuccess()) {
        is_known_to_exist = true;
        return outcome;
      }
      if (!had_checksum && AsksForChecksum(outcome.GetError())) {
        needs_checksums = true;
      } else if (!FollowRegion(*used, outcome.GetError()) && !WaitAfter(outcome.GetError(), backoff)) {
        return outcome;
      }
    }
  }

  // Throws kStorage, as in "Cannot read s3://b/k: ...", with the remedy.
  [[noreturn]] void Fail(std::string_view action, std::string_view path, const Aws::S3::S3Error& error);

  std::atomic<bool> is_known_to_exist = false;
  // The store takes no upload without one, as in a bucket with Object Lock.
  std::atomic<bool> needs_checksums = false;
  // What the store does with the condition of a write.
  std::atomic<Conditions> conditions = Conditions::kUntested;

 private:
  static bool AsksForChecksum(const Aws::S3::S3Error& error);
  // False when the failure is final, or has gone on for too long.
  static bool WaitAfter(const Aws::S3::S3Error& error, Backoff& backoff);
  // Switches to the region that a refusal names. False when it names no other.
  bool FollowRegion(const S3Connection& used, const Aws::S3::S3Error& error);

  const S3Dialect dialect_;
  const std::string name_;
  std::mutex mutex_;
  StoreSettings settings_;
  int region_changes_ = 0;
  std::shared_ptr<const S3Connection> connection_;
};

// A path, split.
struct S3Object {
  std::shared_ptr<S3Bucket> bucket;
  std::string key;
  std::string path;

  template <typename Request>
  Request NewRequest() const {
    Request request;
    request.SetBucket(bucket->name());
    request.SetKey(key);
    return request;
  }

  // The result of a request, which is tried again if need be. A failure throws.
  template <typename Send>
  auto Require(std::string_view action, const Send& send) const {
    auto outcome = bucket->Retry(send);
    if (!outcome.IsSuccess()) {
      bucket->Fail(action, path, outcome.GetError());
    }
    return outcome.GetResultWithOwnership();
  }
};

}  // namespace lakebed
