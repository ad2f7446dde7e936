#include "lakebed/clients/gcs_object.hpp"

#include <algorithm>
#include <utility>

#include "lakebed/storage/backoff.hpp"
#include "lakebed/storage/network.hpp"

namespace lakebed {
namespace {

// Empty for a body that is not one of Google's errors, such as a proxy's page.
std::string GoogleMessage(const std::string& body) {
  try {
    return FromJson(body, "", [](const Json& json) { return json["error"]["message"].StringOr(); });
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

// Only the words tell the two apart.
bool MeansNoSuchObject(const HttpReply& reply) {
  return reply.status == 404 && reply.body.find("specified bucket does not exist") == std::string::npos;
}

std::string GcsObject::Resource() const { return "/b/" + name.bucket + "/o/" + UrlEncode(name.key); }

GcsReply GcsObject::Send(HttpRequest request) const {
  const size_t own_headers = request.headers.size();
  std::string bearer = credentials ? credentials->Token() : token;
  bool in_doubt = false;
  bool may_renew = credentials != nullptr;
  for (Backoff backoff;;) {
    if (std::ranges::any_of(bearer, [](unsigned char byte) { return byte < ' '; })) {
      throw Error(ErrorKind::kStorage, "The token for ", path, " is not one line of text.");
    }
    request.headers.resize(own_headers);
    if (!bearer.empty()) {
      request.headers.push_back("Authorization: Bearer " + bearer);
    }
    GcsReply reply{http.Send(request)};
    in_doubt |= reply.times_sent > (LeavesDoubt(reply.status) ? 0 : 1);
    const bool is_refused = reply.status == 401 || (reply.status == 403 && bearer.empty());
    // Getting a token may throw, which would pass for a request that never arrived.
    if (is_refused && !in_doubt && std::exchange(may_renew, false)) {
      const std::string refused = std::exchange(bearer, credentials->Token(bearer));
      if (bearer != refused) {
        continue;
      }
    }
    if (!backoff.WaitAfter(reply)) {
      reply.in_doubt = in_doubt;
      reply.was_anonymous = bearer.empty();
      return reply;
    }
  }
}

GcsReply GcsObject::Require(std::string_view action, HttpRequest request) const {
  GcsReply reply = Send(std::move(request));
  if (!reply.Succeeded()) {
    Fail(action, reply);
  }
  return reply;
}

std::optional<GcsReply> GcsObject::IfExists(std::string_view action, HttpRequest request) const {
  if (name.key.empty()) {
    return std::nullopt;
  }
  const int64_t limit = request.limit;
  GcsReply reply = Send(std::move(request));
  if (reply.is_above_limit) {
    ThrowAboveLimit(path, limit);
  }
  if (!reply.Succeeded() && !MeansNoSuchObject(reply)) {
    Fail(action, reply);
  }
  return reply.Succeeded() ? std::optional(std::move(reply)) : std::nullopt;
}

void GcsObject::Fail(std::string_view action, const GcsReply& reply) const {
  const std::string store = WithoutSecrets(endpoint);
  std::string reason = Concat(store, " answered ", reply.status);
  if (reply.status == 0) {
    reason = Unreachable(store, reply);
  } else if (reply.status == 404) {
    reason = Concat("the bucket ", name.bucket, " does not exist at ", store, ". Create it, or correct the path.");
  } else if (reply.status == 401 || reply.status == 403) {
    // A 403 names the missing permission. A 401 may quote the token.
    const std::string message = reply.status == 403 ? GoogleMessage(reply.body) : "";
    reason += Concat(message.empty() ? "" : " (" + message + ")",
                     reply.was_anonymous ? ", and no credentials were found." : ": it refused the credentials.",
                     " Run gcloud auth application-default login, set GOOGLE_APPLICATION_CREDENTIALS, or use CREATE "
                     "SECRET (TYPE gcs, ...), for an account that has access to this path.");
  } else {
    reason += ": " + GoogleMessage(reply.body);
  }
  throw Error(ErrorKind::kStorage, "Cannot ", action, " ", path, ": ", reason);
}

}  // namespace lakebed
