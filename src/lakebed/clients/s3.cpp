#include <aws/core/http/HttpResponse.h>
#include <aws/core/utils/StringUtils.h>
#include <aws/s3/model/CopyObjectRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/DeleteObjectsRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "lakebed/clients/module.hpp"
#include "lakebed/clients/remote_storage.hpp"
#include "lakebed/clients/s3_buckets.hpp"
#include "lakebed/clients/s3_upload.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/storage/system.hpp"

namespace lakebed {
namespace {

namespace s3 = Aws::S3::Model;
using Aws::S3::S3Client;

constexpr size_t kMostKeysPerDelete = 1000;

bool MeansNoSuchKey(const Aws::S3::S3Error& error) {
  return StatusOf(error) == 404 && error.GetErrorType() != Aws::S3::S3Errors::NO_SUCH_BUCKET;
}

// Even the listing of an empty folder names its bucket.
bool IsBlank(const s3::ListObjectsV2Result& page) {
  return page.GetName().empty() && page.GetContents().empty() && page.GetCommonPrefixes().empty();
}

// All of the objects lie in one bucket.
void DeleteS3Objects(std::span<const S3Object> objects) {
  const S3Object& first = objects.front();
  if (objects.size() == 1) {
    first.Require("delete", [&](const S3Client& client) {
      return client.DeleteObject(first.NewRequest<s3::DeleteObjectRequest>());
    });
    return;
  }
  std::vector<s3::ObjectIdentifier> keys;
  for (const S3Object& object : objects) {
    keys.push_back(s3::ObjectIdentifier().WithKey(object.key));
  }
  for (Backoff backoff; !keys.empty();) {
    s3::DeleteObjectsRequest request;
    request.SetBucket(first.bucket->name());
    request.SetDelete(s3::Delete().WithQuiet(true).WithObjects(std::exchange(keys, {})));
    // Older stores know no other checksum, and this request needs one.
    request.SetAdditionalCustomHeaderValue("content-md5", ContentMd5(request.SerializePayload()));
    // The request succeeds even if no key was deleted.
    const auto result = first.Require("delete", [&](const S3Client& client) { return client.DeleteObjects(request); });
    for (const s3::Error& error : result.GetErrors()) {
      if (error.GetCode() == "NoSuchKey") {
        continue;
      }
      const bool passes = error.GetCode() == "InternalError" || error.GetCode() == "SlowDown";
      if (!passes || (keys.empty() && !backoff.WaitLong())) {
        throw Error(ErrorKind::kStorage, "Cannot delete ", SchemeOf(first.path), "://", first.bucket->name(), "/",
                    error.GetKey(), ": the store answered ", error.GetCode(), ": ", error.GetMessage());
      }
      keys.push_back(s3::ObjectIdentifier().WithKey(error.GetKey()));
    }
  }
}

class S3Storage : public RemoteStorage {
 public:
  S3Storage(S3Dialect dialect, SettingsSource settings_for) : buckets_(dialect, std::move(settings_for)) {
    StartAwsSdk();
  }

  std::optional<std::string> Read(const std::string& path, int64_t limit) override {
    const S3Object object = buckets_.Locate(path);
    if (object.key.empty()) {
      return std::nullopt;
    }
    int64_t size = 0;
    auto request = object.NewRequest<s3::GetObjectRequest>();
    request.SetHeadersReceivedEventHandler([&](const Aws::Http::HttpRequest*, Aws::Http::HttpResponse* response) {
      if (response->GetResponseCode() == Aws::Http::HttpResponseCode::OK && response->HasHeader("content-length")) {
        size = Aws::Utils::StringUtils::ConvertToInt64(response->GetHeader("content-length").c_str());
      }
    });
    request.SetContinueRequestHandler([&](const Aws::Http::HttpRequest*) { return size <= limit; });
    auto outcome = object.bucket->Retry([&](const S3Client& client) {
      auto sent = client.GetObject(request);
      if (size = sent.IsSuccess() ? static_cast<int64_t>(sent.GetResult().GetBody().tellp()) : size; size > limit) {
        ThrowAboveLimit(path, limit);
      }
      return sent;
    });
    if (!outcome.IsSuccess()) {
      if (!MeansNoSuchKey(outcome.GetError())) {
        object.bucket->Fail("read", path, outcome.GetError());
      }
      object.bucket->is_known_to_exist = true;
      return std::nullopt;
    }
    std::string bytes(std::max<int64_t>(size, 0), '\0');
    outcome.GetResult().GetBody().read(bytes.data(), bytes.size());
    return bytes;
  }

  std::optional<FileInfo> Stat(const std::string& path) override {
    const S3Object object = buckets_.Locate(path);
    if (object.key.empty()) {
      return std::nullopt;
    }
    const auto outcome = object.bucket->Retry(
        [&](const S3Client& client) { return client.HeadObject(object.NewRequest<s3::HeadObjectRequest>()); });
    if (outcome.IsSuccess()) {
      const s3::HeadObjectResult& head = outcome.GetResult();
      return FileInfo{path, head.GetContentLength(), head.GetLastModified().Millis(), head.GetETag()};
    }
    if (!MeansNoSuchKey(outcome.GetError())) {
      object.bucket->Fail("read", path, outcome.GetError());
    }
    if (!object.bucket->is_known_to_exist) {
      Read(path, INT64_MAX);  // The reply to a HEAD has no body to say that it is the bucket that is missing.
    }
    return std::nullopt;
  }

  void List(const std::string& directory, const ListOptions& options,
            const std::function<void(FileInfo)>& visit) override {
    const S3Object folder = buckets_.Locate(directory);
    const std::string prefix = folder.key.empty() ? "" : folder.key + "/";
    s3::ListObjectsV2Request request;
    request.SetBucket(folder.bucket->name());
    request.SetPrefix(prefix);
    request.SetEncodingType(s3::EncodingType::url);  // XML cannot carry every key.
    if (!options.recursive) {
      request.SetDelimiter("/");
    }
    if (!options.start_after.empty()) {
      request.SetStartAfter(prefix + options.start_after);
    }
    const auto list = [&](const S3Client& client) {
      auto sent = client.ListObjectsV2(request);
      return sent.IsSuccess() && IsBlank(sent.GetResult()) ? s3::ListObjectsV2Outcome(BlankReply()) : std::move(sent);
    };
    for (;;) {
      const auto page = folder.Require("list", list);
      const auto offer = [&](const std::string& listed, FileInfo info) {
        const bool is_encoded = page.GetEncodingType() == s3::EncodingType::url;
        const std::string key = is_encoded ? Aws::Utils::StringUtils::URLDecode(listed.c_str()) : listed;
        VisitListedKey(directory, prefix, key, std::move(info), options, visit);
      };
      for (const s3::Object& file : page.GetContents()) {
        offer(file.GetKey(),
              {.size = file.GetSize(), .modified = file.GetLastModified().Millis(), .etag = file.GetETag()});
      }
      for (const s3::CommonPrefix& subfolder : page.GetCommonPrefixes()) {
        offer(subfolder.GetPrefix(), {.is_directory = true});
      }
      if (!page.GetIsTruncated()) {
        return;
      }
      if (page.GetNextContinuationToken() == request.GetContinuationToken() ||
          page.GetNextContinuationToken().empty()) {
        throw Error(ErrorKind::kStorage, "Cannot list ", directory, ": the store did not say where to go on.");
      }
      request.SetContinuationToken(page.GetNextContinuationToken());
    }
  }

  std::unique_ptr<OutputFile> Create(const std::string& path) override {
    return CreateS3Object([this, path] { return buckets_.Locate(path); });
  }

  Outcome CreateIfAbsent(const std::string& path, std::string_view bytes) override {
    return CreateS3ObjectIfAbsent(buckets_.Locate(path), bytes);
  }

  void Replace(const std::string& path, std::string_view bytes) override { PutS3Object(buckets_.Locate(path), bytes); }

  int64_t Delete(std::span<const std::string> paths) override {
    std::vector<std::vector<S3Object>> batches;
    for (const std::string& path : paths) {
      S3Object object = buckets_.Locate(path);
      if (batches.empty() || batches.back().size() == kMostKeysPerDelete ||
          batches.back().front().bucket != object.bucket) {
        batches.emplace_back();
      }
      batches.back().push_back(std::move(object));
    }
    RunInParallel(batches.size(), [&](size_t batch) { DeleteS3Objects(batches[batch]); }, /*waits=*/true);
    return static_cast<int64_t>(paths.size());
  }

  void Copy(const std::string& from, const std::string& to) override {
    const S3Object source = buckets_.Locate(from);
    const S3Object target = buckets_.Locate(to);
    if (source.bucket != target.bucket) {
      Storage::Copy(from, to);
      return;
    }
    auto request = target.NewRequest<s3::CopyObjectRequest>();
    request.SetCopySource(source.bucket->name() + "/" + source.key);
    const auto outcome = target.bucket->Retry([&](const S3Client& client) {
      auto sent = client.CopyObject(request);
      const bool is_blank = sent.IsSuccess() && sent.GetResult().GetCopyObjectResultDetails().GetETag().empty();
      return is_blank ? s3::CopyObjectOutcome(BlankReply()) : std::move(sent);
    });
    if (!outcome.IsSuccess() && MeansNoSuchKey(outcome.GetError())) {
      ThrowMissingFile(from);
    }
    if (!outcome.IsSuccess()) {
      target.bucket->Fail(Concat("copy ", from, " to"), to, outcome.GetError());
    }
  }

  void Authorize(const Grant& grant) override { buckets_.Authorize(grant); }

 private:
  Range ReadRange(const std::string& path, int64_t offset, std::span<char> buffer) override {
    const S3Object object = buckets_.Locate(path);
    auto request = object.NewRequest<s3::GetObjectRequest>();
    request.SetRange(Concat("bytes=", offset, "-", offset + buffer.size() - 1));
    auto outcome = object.bucket->Retry([&](const S3Client& client) { return client.GetObject(request); });
    if (!outcome.IsSuccess()) {
      if (MeansNoSuchKey(outcome.GetError())) {
        return Range::kNoSuchFile;
      }
      if (StatusOf(outcome.GetError()) == 416) {
        return Range::kBeyondTheEnd;
      }
      object.bucket->Fail("read", path, outcome.GetError());
    }
    Aws::IOStream& body = outcome.GetResult().GetBody();
    // HTTP lets a server send the whole file instead.
    body.ignore(outcome.GetResult().GetContentRange().empty() ? offset : 0);
    return body.read(buffer.data(), buffer.size()) ? Range::kFilled : Range::kBeyondTheEnd;
  }

  S3Buckets buckets_;
};

}  // namespace

std::shared_ptr<Storage> NewS3Storage(SettingsSource settings_for) {
  return std::make_shared<S3Storage>(S3Dialect::kAmazon, std::move(settings_for));
}

std::shared_ptr<Storage> NewOssStorage(SettingsSource settings_for) {
  return std::make_shared<S3Storage>(S3Dialect::kOss, std::move(settings_for));
}

}  // namespace lakebed
