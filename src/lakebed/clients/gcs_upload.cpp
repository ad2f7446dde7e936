#include <charconv>
#include <utility>

#include "lakebed/clients/gcs_object.hpp"

namespace lakebed {
namespace {

// A multiple of 256 KiB, as Google demands of every chunk but the last.
constexpr size_t kGcsChunkBytes = 16 << 20;
constexpr int kResumeIncomplete = 308;
constexpr const char* kBinaryContent = "Content-Type: application/octet-stream";

std::string UploadUrl(const GcsObject& object, std::string_view type) {
  return Concat(object.endpoint, "/upload/storage/v1/b/", object.name.bucket, "/o?uploadType=", type,
                "&name=", UrlEncode(object.name.key));
}

// How many bytes the store has, by a header such as `Range: bytes=0-1023`.
int64_t PersistedBytes(GcsReply& reply) {
  const std::string& range = reply.headers["range"];
  int64_t last = -1;
  std::from_chars(range.data() + (range.rfind('-') + 1), range.data() + range.size(), last);
  return last + 1;
}

// A large file goes through a resumable upload, which shows no object until its last chunk has arrived.
class GcsOutputFile : public OutputFile {
 public:
  explicit GcsOutputFile(std::function<GcsObject()> locate) : locate_(std::move(locate)) {}

  void Append(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (unsent_.size() == kGcsChunkBytes) {
        SendChunk(false);
      }
      const std::string_view piece = bytes.substr(0, kGcsChunkBytes - unsent_.size());
      unsent_.append(piece);
      bytes.remove_prefix(piece.size());
    }
  }

  void Close() override {
    if (session_.empty()) {
      PutGcsObject(locate_(), unsent_);
      return;
    }
    while (!unsent_.empty()) {
      SendChunk(true);
    }
  }

 private:
  // The store ignores bytes that it has already, so a chunk may be sent again. It may also keep only a part of one.
  void SendChunk(bool is_last) {
    const GcsObject object = locate_();
    if (session_.empty()) {
      session_ =
          object.Require("write", {"POST", UploadUrl(object, "resumable"), {"Content-Type: application/json"}, "{}"})
              .headers["location"];
    }
    const int64_t end = sent_ + static_cast<int64_t>(unsent_.size());
    const std::string range = Concat("Content-Range: bytes ", sent_, "-", end - 1, "/", is_last ? Concat(end) : "*");
    GcsReply reply = object.Send({"PUT", session_, {range, kBinaryContent}, unsent_});
    if (reply.status != kResumeIncomplete && !reply.Succeeded()) {
      object.Fail("write", reply);
    }
    const bool is_whole = reply.Succeeded() && is_last && Concat(end) == StoredSize(object, reply);
    const int64_t persisted = is_whole ? end : PersistedBytes(reply);
    if (!is_whole && (reply.Succeeded() || persisted <= sent_ || persisted > end - (is_last ? 1 : 0))) {
      throw Error(ErrorKind::kStorage, "Cannot write ", object.path, ": the store lost count of the bytes. Try again.");
    }
    unsent_.erase(0, persisted - sent_);
    sent_ = persisted;
  }

  static std::string StoredSize(const GcsObject& object, const GcsReply& reply) {
    return FromJson(reply.body, "The reply about " + object.path, [](const Json& json) { return json["size"].Text(); });
  }

  const std::function<GcsObject()> locate_;
  // The address of the resumable upload, once there is one.
  std::string session_;
  int64_t sent_ = 0;
  std::string unsent_;
};

// Whether the object that exists is the one that the attempt sent.
Outcome JudgeGcsWinner(const GcsObject& object, const std::string& attempt) {
  try {
    const auto author = [](const Json& json) { return json["metadata"][kAttemptKey].StringOr(); };
    const GcsReply winner = object.Require("read", {"GET", object.Url()});
    return FromJson(winner.body, object.path, author) == attempt ? Outcome::kPublished : Outcome::kLost;
  } catch (const Error&) {
    return Outcome::kUnknown;
  }
}

}  // namespace

void PutGcsObject(const GcsObject& object, std::string_view bytes) {
  object.Require("write", {"POST", UploadUrl(object, "media"), {kBinaryContent}, bytes});
}

std::unique_ptr<OutputFile> CreateGcsObject(std::function<GcsObject()> locate) {
  return std::make_unique<GcsOutputFile>(std::move(locate));
}

Outcome CreateGcsObjectIfAbsent(const GcsObject& object, std::string_view bytes) {
  const std::string attempt = NewAttempt();
  const std::string boundary = "part-" + NewAttempt();
  JsonWriter about;
  about.BeginObject().Key("name").String(object.name.key).Key("metadata").StringMap({{kAttemptKey, attempt}});
  const std::string body =
      Concat("--", boundary, "\r\nContent-Type: application/json; charset=UTF-8\r\n\r\n", about.EndObject().text(),
             "\r\n--", boundary, "\r\n", kBinaryContent, "\r\n\r\n", bytes, "\r\n--", boundary, "--\r\n");
  // Generation 0 stands for no live object, in a bucket with versions too.
  const GcsReply reply = object.Send({"POST",
                                      UploadUrl(object, "multipart") + "&ifGenerationMatch=0",
                                      {"Content-Type: multipart/related; boundary=" + boundary},
                                      body});
  if (reply.Succeeded()) {
    return Outcome::kPublished;
  }
  if (reply.status == 412) {
    // The winner may be an earlier request of ours, even one that a proxy repeated unseen.
    return JudgeGcsWinner(object, attempt);
  }
  if (!reply.in_doubt) {
    object.Fail("write", reply);
  }
  return Outcome::kUnknown;
}

}  // namespace lakebed
