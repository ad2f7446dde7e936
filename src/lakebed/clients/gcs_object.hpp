#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "lakebed/clients/google_credentials.hpp"
#include "lakebed/clients/remote_storage.hpp"

namespace lakebed {

struct GcsReply : HttpReply {
  // An attempt at the request may have been carried out, whatever `status` says.
  bool in_doubt = false;
  bool was_anonymous = false;
};

// One path, and the way to it through Google Cloud Storage's JSON API.
struct GcsObject {
  std::string path;
  BucketAndKey name;
  std::string endpoint;
  HttpClient& http;
  // Null when `token`, which may be empty, is all there is.
  std::shared_ptr<GoogleCredentials> credentials;
  std::string token;

  // `/b/BUCKET/o/KEY`.
  std::string Resource() const;
  std::string Url() const { return endpoint + "/storage/v1" + Resource(); }

  // Adds the token, and tries again until there is a success or a failure that is not worth another attempt.
  GcsReply Send(HttpRequest request) const;
  // The same, but a failure throws.
  GcsReply Require(std::string_view action, HttpRequest request) const;
  // Likewise, but gives nothing when the object does not exist.
  std::optional<GcsReply> IfExists(std::string_view action, HttpRequest request) const;
  // Throws kStorage, as in "Cannot read gs://b/k: ...", with the remedy.
  [[noreturn]] void Fail(std::string_view action, const GcsReply& reply) const;
};

// Whether the reply says that the bucket exists and the object does not.
bool MeansNoSuchObject(const HttpReply& reply);

// The ways to write an object. See `Storage` for what each promises.
void PutGcsObject(const GcsObject& object, std::string_view bytes);
// Calls `locate` for each request, since a catalog's token may expire while the file is being written.
std::unique_ptr<OutputFile> CreateGcsObject(std::function<GcsObject()> locate);
Outcome CreateGcsObjectIfAbsent(const GcsObject& object, std::string_view bytes);

}  // namespace lakebed
