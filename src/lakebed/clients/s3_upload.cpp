#include "lakebed/clients/s3_upload.hpp"

#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <future>
#include <utility>

#include "lakebed/clients/remote_storage.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/storage/system.hpp"

namespace lakebed {
namespace {

namespace s3 = Aws::S3::Model;
using Aws::S3::S3Client;

// Equal parts, as some stores demand. With S3's 10,000 parts a file can have 80 GB.
constexpr size_t kPartBytes = 8 << 20;
constexpr size_t kMostPartsInFlight = 4;
constexpr size_t kLargestProbeBytes = 256 << 10;

// A request's body over bytes that it does not own.
class BodyStream : public Aws::IOStream {
 public:
  explicit BodyStream(std::string_view bytes)
      : Aws::IOStream(&buffer_),
        buffer_(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())), bytes.size()) {}

 private:
  Aws::Utils::Stream::PreallocatedStreamBuf buffer_;
};

template <typename Request>
Request NewUpload(const S3Object& object, std::string_view bytes) {
  auto request = object.NewRequest<Request>();
  request.SetBody(std::make_shared<BodyStream>(bytes));
  if (object.bucket->needs_checksums) {
    request.SetContentMD5(ContentMd5(std::string(bytes)));
  }
  return request;
}

// With an `attempt`, only if the key is free.
s3::PutObjectOutcome SendPut(const S3Client& client, const S3Object& object, std::string_view bytes,
                             const std::string& attempt = "", const Aws::Http::DataSentEventHandler& on_sent = {}) {
  auto request = NewUpload<s3::PutObjectRequest>(object, bytes);
  request.SetDataSentEventHandler(on_sent);
  request.SetContentType("application/octet-stream");
  if (!attempt.empty()) {
    if (object.bucket->dialect() == S3Dialect::kOss) {
      request.SetAdditionalCustomHeaderValue("x-oss-forbid-overwrite", "true");
    } else {
      request.SetIfNoneMatch("*");
    }
    request.AddMetadata(kAttemptKey, attempt);
  }
  return client.PutObject(request);
}

s3::HeadObjectOutcome SendHead(const S3Object& object) {
  return object.bucket->Retry(
      [&](const S3Client& client) { return client.HeadObject(object.NewRequest<s3::HeadObjectRequest>()); });
}

bool NeedsConditionTest(S3Bucket& bucket) {
  const S3Bucket::Conditions known = bucket.conditions;
  return (known == S3Bucket::Conditions::kUntested || known == S3Bucket::Conditions::kUnderTest) &&
         !bucket.connection()->endpoint.empty();
}

// Writes an object again that already holds these bytes, which is harmless if the store ignores the condition.
void TestConditions(const S3Object& object, std::string_view bytes) {
  const auto outcome =
      object.bucket->Retry([&](const S3Client& client) { return SendPut(client, object, bytes, "test"); });
  if (outcome.IsSuccess() || StatusOf(outcome.GetError()) == 501) {
    object.bucket->conditions = S3Bucket::Conditions::kIgnored;
  } else if (MeansKeyIsTaken(outcome.GetError())) {
    object.bucket->conditions = S3Bucket::Conditions::kObeyed;
  } else {
    object.bucket->Fail("write", object.path, outcome.GetError());
  }
}

// Sends the object twice, each time only if its key is free. A store that obeys refuses one of the two.
void PutAndTestConditions(const S3Object& object, std::string_view bytes) {
  // The second need not wait for the first's reply, but should come after it: MinIO sleeps when it finds a key locked.
  constexpr std::chrono::milliseconds kHeadStart(10);
  std::promise<void> first;
  const std::future<void> first_is_answered = first.get_future();
  std::atomic<bool> is_written = false;
  std::atomic<bool> is_refused = false;
  const auto send = [&](size_t index) {
    if (index == 1) {
      first_is_answered.wait_for(kHeadStart);
    }
    const auto outcome =
        object.bucket->Retry([&](const S3Client& client) { return SendPut(client, object, bytes, "test"); });
    if (index == 0) {
      first.set_value();
    }
    if (outcome.IsSuccess()) {
      is_written = true;
    } else if (MeansKeyIsTaken(outcome.GetError())) {
      is_refused = true;
    } else if (StatusOf(outcome.GetError()) != 501) {
      object.bucket->Fail("write", object.path, outcome.GetError());
    }
  };
  RunInParallel(2, send, /*waits=*/true);
  if (!is_written) {
    PutS3Object(object, bytes);  // COPY may replace a file.
  }
  if (is_refused) {
    object.bucket->conditions = S3Bucket::Conditions::kObeyed;
  } else {
    TestConditions(object, bytes);
  }
}

void RequireConditions(const S3Object& object) {
  if (NeedsConditionTest(*object.bucket)) {
    const std::string name = Concat(".", SystemRandom(), ".tmp");
    const size_t name_length = NameOf(object.path).size();
    const S3Object probe{object.bucket, object.key.substr(0, object.key.size() - name_length) + name,
                         JoinPath(ParentOf(object.path), name)};
    PutAndTestConditions(probe, name);
    // A key that may write but not delete leaves the probe behind, hidden.
    probe.bucket->Retry(
        [&](const S3Client& client) { return client.DeleteObject(probe.NewRequest<s3::DeleteObjectRequest>()); });
  }
  if (object.bucket->dialect() == S3Dialect::kOss) {
    // Turning versioning on turns the condition off, so a verdict holds for one commit.
    auto verdict = S3Bucket::Conditions::kObeyed;
    if (!object.bucket->conditions.compare_exchange_strong(verdict, S3Bucket::Conditions::kUntested) &&
        verdict == S3Bucket::Conditions::kIgnored) {
      throw Error(ErrorKind::kUnsupported, "Cannot write ", object.path,
                  ": the bucket ignores x-oss-forbid-overwrite, ",
                  "as OSS does once versioning has been turned on, so writers could overwrite each other's commits. ",
                  "Use a bucket without versioning, or keep Iceberg tables there through a SQL or REST catalog.");
    }
  } else if (object.bucket->conditions == S3Bucket::Conditions::kIgnored) {
    throw Error(ErrorKind::kUnsupported, "Cannot write ", object.path,
                ": the store ignores If-None-Match, so writers could overwrite each other's commits. Use a store with "
                "conditional writes, or keep Iceberg tables there through a SQL or REST catalog. Reach Alibaba OSS by "
                "oss:// paths.");
  }
}

class S3OutputFile : public OutputFile {
 public:
  explicit S3OutputFile(std::function<S3Object()> locate) : locate_(std::move(locate)), object_(locate_()) {}

  ~S3OutputFile() override {
    in_flight_.clear();  // Waits for them: a part that arrived after the abort would stay.
    if (!upload_id_.empty()) {
      auto request = object_.NewRequest<s3::AbortMultipartUploadRequest>();
      request.SetUploadId(upload_id_);
      object_.bucket->Retry([&](const S3Client& client) { return client.AbortMultipartUpload(request); });
    }
  }

  void Append(std::string_view bytes) override {
    size_ += bytes.size();
    while (!bytes.empty()) {
      if (part_.size() == kPartBytes) {
        SendPart();
      }
      const std::string_view piece = bytes.substr(0, kPartBytes - part_.size());
      part_.append(piece);
      bytes.remove_prefix(piece.size());
    }
  }

  void Close() override {
    if (!upload_id_.empty()) {
      Complete();
      return;
    }
    object_ = locate_();
    // A commit usually follows, except after a lease. Testing with this file saves it two requests.
    const bool is_lease = NameOf(ParentOf(ParentOf(object_.path))) == kOwnFolder;
    auto untested = S3Bucket::Conditions::kUntested;
    const bool tests = !is_lease && part_.size() <= kLargestProbeBytes && NeedsConditionTest(*object_.bucket) &&
                       object_.bucket->conditions.compare_exchange_strong(untested, S3Bucket::Conditions::kUnderTest);
    tests ? PutAndTestConditions(object_, part_) : PutS3Object(object_, part_);
  }

 private:
  void SendPart() {
    object_ = locate_();
    if (upload_id_.empty()) {
      auto request = object_.NewRequest<s3::CreateMultipartUploadRequest>();
      request.SetContentType("application/octet-stream");
      const auto start = [&](const S3Client& client) { return client.CreateMultipartUpload(request); };
      upload_id_ = object_.Require("write", start).GetUploadId();
    }
    AwaitParts(kMostPartsInFlight - 1);
    const int number = static_cast<int>(done_.GetParts().size() + in_flight_.size()) + 1;
    in_flight_.push_back(
        std::async(std::launch::async, [this, number, object = object_, bytes = std::exchange(part_, {})] {
          const auto upload = [&](const S3Client& client) {
            auto request = NewUpload<s3::UploadPartRequest>(object, bytes);
            request.SetUploadId(upload_id_);
            request.SetPartNumber(number);
            return client.UploadPart(request);
          };
          return s3::CompletedPart().WithPartNumber(number).WithETag(object.Require("write", upload).GetETag());
        }));
  }

  void AwaitParts(size_t most_left) {
    while (in_flight_.size() > most_left) {
      std::future<s3::CompletedPart> oldest = std::move(in_flight_.front());
      in_flight_.pop_front();
      done_.AddParts(oldest.get());
    }
  }

  void Complete() {
    SendPart();
    AwaitParts(0);
    auto request = object_.NewRequest<s3::CompleteMultipartUploadRequest>();
    request.SetUploadId(upload_id_);
    request.SetMultipartUpload(done_);
    const auto outcome = object_.bucket->Retry([&](const S3Client& client) {
      auto sent = client.CompleteMultipartUpload(request);
      const bool is_blank = sent.IsSuccess() && sent.GetResult().GetETag().empty() && sent.GetResult().GetKey().empty();
      return is_blank ? s3::CompleteMultipartUploadOutcome(BlankReply()) : std::move(sent);
    });
    // An upload is gone once it is complete, which is all that a second request hears if the first reply was lost.
    const auto head =
        !outcome.IsSuccess() && StatusOf(outcome.GetError()) == 404 ? SendHead(object_) : s3::HeadObjectOutcome();
    if (!outcome.IsSuccess() && !(head.IsSuccess() && head.GetResult().GetContentLength() == size_)) {
      object_.bucket->Fail("write", object_.path, outcome.GetError());
    }
    upload_id_.clear();
  }

  const std::function<S3Object()> locate_;
  // As it was last located.
  S3Object object_;
  int64_t size_ = 0;
  std::string part_;
  // Empty unless an upload in parts is open.
  std::string upload_id_;
  s3::CompletedMultipartUpload done_;
  std::deque<std::future<s3::CompletedPart>> in_flight_;
};

}  // namespace

void PutS3Object(const S3Object& object, std::string_view bytes) {
  object.Require("write", [&](const S3Client& client) { return SendPut(client, object, bytes); });
}

std::unique_ptr<OutputFile> CreateS3Object(std::function<S3Object()> locate) {
  return std::make_unique<S3OutputFile>(std::move(locate));
}

Outcome CreateS3ObjectIfAbsent(const S3Object& object, std::string_view bytes) {
  RequireConditions(object);
  const std::string attempt = NewAttempt();
  bool in_doubt = false;
  const auto outcome = object.bucket->Retry([&](const S3Client& client) {
    // libcurl sends a request again when a connection that it reused breaks, and reports only the second reply.
    int64_t bytes_sent = 0;
    auto sent = SendPut(client, object, bytes, attempt, [&](const auto*, int64_t count) { bytes_sent += count; });
    in_doubt |= !sent.IsSuccess() && (LeavesDoubt(sent.GetError()) || bytes_sent > std::ssize(bytes));
    return sent;
  });
  if (outcome.IsSuccess()) {
    return Outcome::kPublished;
  }
  if (!MeansKeyIsTaken(outcome.GetError())) {
    if (in_doubt) {
      return Outcome::kUnknown;
    }
    object.bucket->Fail("write", object.path, outcome.GetError());
  }
  // The winner may be an earlier request of ours, even one that a proxy repeated unseen.
  const auto winner = SendHead(object);
  if (!winner.IsSuccess()) {
    return Outcome::kUnknown;
  }
  const auto& metadata = winner.GetResult().GetMetadata();
  const auto author = metadata.find(kAttemptKey);
  return author != metadata.end() && author->second == attempt ? Outcome::kPublished : Outcome::kLost;
}

}  // namespace lakebed
