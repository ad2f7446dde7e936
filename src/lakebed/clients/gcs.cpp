#include <algorithm>
#include <atomic>
#include <charconv>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "duckdb/common/types/timestamp.hpp"
#include "lakebed/clients/gcs_object.hpp"
#include "lakebed/clients/grants.hpp"
#include "lakebed/clients/module.hpp"
#include "lakebed/storage/network.hpp"
#include "lakebed/storage/system.hpp"

namespace lakebed {
namespace {

constexpr const char* kGoogleEndpoint = "https://storage.googleapis.com";

// Its `path` is the key.
FileInfo GcsFileInfo(const Json& object) {
  FileInfo info{.path = std::string(object["name"].String()), .etag = object["generation"].Text()};
  const std::string size = object["size"] ? object["size"].Text() : "0";
  const std::string_view updated = object["updated"].String();
  duckdb::timestamp_t time;
  if (std::from_chars(size.data(), size.data() + size.size(), info.size).ec != std::errc() ||
      duckdb::Timestamp::TryConvertTimestamp(updated.data(), updated.size(), time, /*use_offset=*/true) !=
          duckdb::TimestampCastResult::SUCCESS) {
    object.Reject("an object with a size and a time");
  }
  info.modified = duckdb::Timestamp::GetEpochMs(time);
  return info;
}

struct GcsPage {
  std::vector<FileInfo> entries;
  std::string next;
};

GcsPage ReadGcsPage(const Json& json) {
  GcsPage page{.next = json["nextPageToken"].StringOr()};
  for (const Json& object : json["items"].Items()) {
    page.entries.push_back(GcsFileInfo(object));
  }
  for (const Json& folder : json["prefixes"].Items()) {
    page.entries.push_back({.path = std::string(folder.String()), .is_directory = true});
  }
  return page;
}

HttpRequest GcsDownload(const GcsObject& object, int64_t limit) {
  return {.method = "GET",
          .url = object.endpoint + "/download/storage/v1" + object.Resource() + "?alt=media",
          .limit = limit,
          .wants_raw_bytes = true};
}

class GcsStorage : public RemoteStorage {
 public:
  explicit GcsStorage(SettingsSource settings_for) : settings_for_(std::move(settings_for)) {}

  std::optional<std::string> Read(const std::string& path, int64_t limit) override {
    const GcsObject object = Locate(path);
    std::optional<GcsReply> reply = object.IfExists("read", GcsDownload(object, limit));
    return reply ? std::optional(std::move(reply->body)) : std::nullopt;
  }

  std::optional<FileInfo> Stat(const std::string& path) override {
    const GcsObject object = Locate(path);
    const std::optional<GcsReply> reply = object.IfExists("read", {"GET", object.Url()});
    if (!reply) {
      return std::nullopt;
    }
    FileInfo info = FromJson(reply->body, "The reply about " + path, GcsFileInfo);
    info.path = path;
    return info;
  }

  void List(const std::string& directory, const ListOptions& options,
            const std::function<void(FileInfo)>& visit) override {
    const GcsObject folder = Locate(directory);
    const std::string prefix = folder.name.key.empty() ? "" : folder.name.key + "/";
    const std::string url = Concat(
        folder.endpoint, "/storage/v1/b/", folder.name.bucket, "/o?prefix=", UrlEncode(prefix),
        "&fields=nextPageToken,prefixes,items(name,size,updated,generation)", options.recursive ? "" : "&delimiter=%2F",
        options.start_after.empty() ? "" : "&startOffset=" + UrlEncode(prefix + options.start_after));
    std::string token;
    do {
      const GcsReply reply =
          folder.Require("list", {"GET", token.empty() ? url : url + "&pageToken=" + UrlEncode(token)});
      GcsPage page = FromJson(reply.body, "The listing of " + directory, ReadGcsPage);
      for (const FileInfo& entry : page.entries) {
        VisitListedKey(directory, prefix, entry.path, entry, options, visit);
      }
      if (!page.next.empty() && page.next == token) {
        throw Error(ErrorKind::kStorage, "Cannot list ", directory, ": the store did not say where to go on.");
      }
      token = std::move(page.next);
    } while (!token.empty());
  }

  std::unique_ptr<OutputFile> Create(const std::string& path) override {
    return CreateGcsObject([this, path] { return Locate(path); });
  }

  Outcome CreateIfAbsent(const std::string& path, std::string_view bytes) override {
    return CreateGcsObjectIfAbsent(Locate(path), bytes);
  }

  void Replace(const std::string& path, std::string_view bytes) override { PutGcsObject(Locate(path), bytes); }

  int64_t Delete(std::span<const std::string> paths) override {
    std::atomic<int64_t> deleted = 0;
    const auto remove = [&](size_t index) {
      const GcsObject object = Locate(paths[index]);
      deleted += object.IfExists("delete", {"DELETE", object.Url()}) ? 1 : 0;
    };
    RunInParallel(paths.size(), remove, /*waits=*/true);
    return deleted;
  }

  void Copy(const std::string& from, const std::string& to) override {
    const GcsObject source = Locate(from);
    const GcsObject target = Locate(to);
    if (source.name.bucket != target.name.bucket || source.endpoint != target.endpoint) {
      Storage::Copy(from, to);
      return;
    }
    const std::string url = source.Url() + "/copyTo" + target.Resource();
    if (!target.IfExists(Concat("copy ", from, " to"), {"POST", url, {"Content-Type: application/json"}})) {
      ThrowMissingFile(from);
    }
  }

  void Authorize(const Grant& grant) override { grants_.Add(grant); }

 private:
  Range ReadRange(const std::string& path, int64_t offset, std::span<char> buffer) override {
    const GcsObject object = Locate(path);
    HttpRequest request = GcsDownload(object, INT64_MAX);
    request.headers = {Concat("Range: bytes=", offset, "-", offset + buffer.size() - 1)};
    GcsReply reply = object.Send(std::move(request));
    if (MeansNoSuchObject(reply)) {
      return Range::kNoSuchFile;
    }
    if (!reply.Succeeded() && reply.status != 416) {
      object.Fail("read", reply);
    }
    // Google unpacks such an object, but states its packed size, so a reader would stop short of the end.
    if (reply.headers["x-goog-stored-content-encoding"] == "gzip" && reply.headers["content-encoding"] != "gzip") {
      throw Error(ErrorKind::kStorage, "Cannot read ", path,
                  ": it is stored with Content-Encoding: gzip, which hides its size. ",
                  "Upload it without that, compressed or not.");
    }
    // HTTP lets a server send the whole file instead.
    const size_t skipped = reply.status == 206 ? 0 : offset;
    if (!reply.Succeeded() || reply.body.size() < skipped + buffer.size()) {
      return Range::kBeyondTheEnd;
    }
    reply.body.copy(buffer.data(), buffer.size(), skipped);
    return Range::kFilled;
  }

  // A catalog's token comes before the user's, and the user's endpoint before the catalog's.
  GcsObject Locate(const std::string& path) {
    const StoreSettings settings = settings_for_(path);
    Properties granted = grants_.SettingsFor(path);
    GcsObject object{path, SplitObjectPath(path), settings.endpoint, *http_};
    object.token = granted.contains("gcs.oauth2.token") ? granted["gcs.oauth2.token"] : settings.token;
    bool is_emulator = false;
    if (object.endpoint.empty()) {
      object.endpoint = BaseUrl(FirstVariable({"STORAGE_EMULATOR_HOST"}), "http");
      is_emulator = !object.endpoint.empty();
    }
    // A host that a catalog names gets only that catalog's token.
    if (object.endpoint.empty() && granted.contains("gcs.oauth2.token")) {
      object.endpoint = granted["gcs.service.host"];
    }
    object.endpoint = BaseUrl(object.endpoint.empty() ? kGoogleEndpoint : object.endpoint, "https");
    if (!granted.contains("gcs.oauth2.token") && object.token.empty() && (!is_emulator || !settings.key_file.empty())) {
      const std::lock_guard lock(mutex_);
      std::shared_ptr<GoogleCredentials>& known = credentials_[settings.key_file];
      object.credentials = known ? known : known = std::make_shared<GoogleCredentials>(*http_, settings.key_file);
    }
    return object;
  }

  const SettingsSource settings_for_;
  const std::unique_ptr<HttpClient> http_ = NewHttpClient();
  Grants grants_{"gcs.oauth2.token-expires-at"};
  std::mutex mutex_;
  // By their file.
  std::map<std::string, std::shared_ptr<GoogleCredentials>> credentials_;
};

}  // namespace

std::shared_ptr<Storage> NewGcsStorage(SettingsSource settings_for) {
  return std::make_shared<GcsStorage>(std::move(settings_for));
}

}  // namespace lakebed
