#include "lakebed/clients/webhdfs.hpp"

#include <pwd.h>
#include <unistd.h>

#include <array>

#include "duckdb/common/string_util.hpp"
#include "lakebed/clients/remote_storage.hpp"
#include "lakebed/storage/backoff.hpp"
#include "lakebed/storage/network.hpp"

namespace lakebed {
namespace {

using duckdb::StringUtil;

std::string LoginName() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : FirstVariable({"USER"});
}

}  // namespace

bool HdfsReply::MeansNoSuchFile() const {
  // A path that leads through a file is refused as if a permission were lacking.
  return exception == "FileNotFoundException" || exception == "ParentNotDirectoryException" ||
         (exception == "AccessControlException" && message.find("(is not a directory)") != std::string::npos);
}

StoreSettings WithHdfsVariables(StoreSettings settings) {
  if (settings.endpoint.empty()) {
    settings.endpoint = FirstVariable({"LAKEBED_WEBHDFS_URL"});
  }
  if (settings.user.empty()) {
    settings.user = FirstVariable({"HADOOP_USER_NAME"});
  }
  return settings;
}

bool SaysTrue(const HdfsReply& reply) {
  return FromJson(reply.body, "The reply of " + reply.server, [](const Json& json) { return json["boolean"].Bool(); });
}

std::string PathWithinCluster(const std::string& path) {
  const size_t slash = path.find('/', std::string_view("hdfs://").size());
  if (path.find('@') < slash) {
    throw Error(ErrorKind::kInvalidInput, "An HDFS path takes no user. Use CREATE SECRET (TYPE hdfs, USER '...').");
  }
  return slash == std::string::npos ? "/" : path.substr(slash);
}

HdfsCluster::HdfsCluster(HttpClient& http, const StoreSettings& settings) : http_(http), token_(settings.token) {
  for (std::string& address : StringUtil::Split(settings.endpoint, ',')) {
    StringUtil::Trim(address);
    name_nodes_.push_back(BaseUrl(address, "http"));
  }
  if (name_nodes_.empty()) {
    throw Error(ErrorKind::kInvalidInput, "Lakebed reaches HDFS through the name node's web address. Give it with ",
                "CREATE SECRET (TYPE hdfs, ENDPOINT 'http://namenode:9870'), or in LAKEBED_WEBHDFS_URL.");
  }
  identity_ = token_.empty() ? "user.name=" + UrlEncode(settings.user.empty() ? LoginName() : settings.user)
                             : "delegation=" + UrlEncode(token_);
}

HdfsReply HdfsCluster::SendOnce(const HttpRequest& request, std::string_view role) {
  HdfsReply reply{http_.Send(request)};
  const std::string origin = request.url.substr(0, request.url.find("/webhdfs/v1"));
  reply.server = Concat("the ", role, " at ", WithoutSecrets(origin));
  reply.in_doubt = reply.times_sent > (LeavesDoubt(reply.status) ? 0 : 1);
  if (reply.status >= 400) {
    try {
      FromJson(reply.body, "", [&](const Json& json) {
        reply.exception = json["RemoteException"]["exception"].StringOr();
        reply.message = json["RemoteException"]["message"].StringOr();
      });
    } catch (const Error&) {
      // It is some other server's page.
    }
  }
  return reply;
}

HdfsReply HdfsCluster::Ask(const char* method, const std::string& path, const std::string& operation, int64_t limit) {
  const std::string resource =
      Concat("/webhdfs/v1", StringUtil::URLEncode(PathWithinCluster(path), /*encode_slash=*/false), "?op=", operation,
             "&", identity_);
  bool in_doubt = false;
  Backoff backoff;
  for (size_t attempts = 1, node = active_;; ++attempts) {
    HdfsReply reply = SendOnce({.method = method,
                                .url = name_nodes_[node] + resource,
                                .headers = {"Content-Type: application/octet-stream"},
                                .limit = limit,
                                .wants_raw_bytes = true},
                               "name node");
    reply.in_doubt = in_doubt |= reply.in_doubt;
    // A name node that is starting asks for another attempt, even while another one is active.
    const bool is_not_ready = reply.exception == "StandbyException" || reply.exception == "RetriableException";
    if (is_not_ready || LeavesDoubt(reply.status)) {
      node = (node + 1) % name_nodes_.size();
      if (attempts % name_nodes_.size() != 0 && !reply.is_above_limit) {
        continue;
      }
    } else {
      active_ = node;
    }
    if (!(is_not_ready ? backoff.WaitLong() : backoff.WaitAfter(reply))) {
      return reply;
    }
  }
}

HdfsReply HdfsCluster::Transfer(const char* method, const std::string& path, const std::string& operation,
                                std::string_view body, int64_t limit) {
  HdfsReply pointer = Ask(method, path, operation, limit);
  if (pointer.status != 307) {
    // A gateway may serve a file itself, but has not seen the bytes to write.
    if (pointer.Succeeded() && !body.empty()) {
      throw Error(ErrorKind::kStorage, "Cannot write ", path, ": ", pointer.server, " named no data node.");
    }
    return pointer;
  }
  const std::string& location = pointer.headers["location"];
  if (name_nodes_[active_].starts_with("https:") && !location.starts_with("https:")) {
    throw Error(ErrorKind::kStorage, "Cannot reach ", path, ": ", pointer.server, " asks to go on without TLS.");
  }
  return SendOnce({.method = method,
                   .url = location,
                   .headers = {"Content-Type: application/octet-stream"},
                   .body = body,
                   .limit = limit,
                   .wants_raw_bytes = true},
                  "data node");
}

HdfsReply HdfsCluster::Download(const std::string& path, const std::string& range, int64_t limit) {
  for (Backoff backoff;;) {
    HdfsReply reply = Transfer("GET", path, "OPEN" + range, "", limit);
    if (!backoff.WaitAfter(reply)) {
      return reply;
    }
  }
}

void HdfsCluster::Fail(std::string_view action, const std::string& path, const HdfsReply& reply) const {
  std::string reason = Concat(reply.server, " answered ", reply.status);
  if (reply.status == 0) {
    reason = Unreachable(reply.server, reply);
  } else if (reply.status == 401 && token_.empty()) {
    reason += ". On a cluster with Kerberos, use CREATE SECRET (TYPE hdfs, DELEGATION_TOKEN '...').";
  } else if (reply.exception.empty()) {
    reason += ", and not as WebHDFS would. Give the name node's web address, whose port is usually 9870.";
  } else {
    // The first line, without the Java stack.
    const std::string message = reply.message.substr(0, reply.message.find('\n'));
    reason +=
        Concat(" ", reply.exception, ": ", token_.empty() ? message : StringUtil::Replace(message, token_, "***"));
    if (reply.exception == "AccessControlException") {
      reason += ". Name another user in HADOOP_USER_NAME, or with CREATE SECRET (TYPE hdfs, USER '...').";
    }
  }
  throw Error(ErrorKind::kStorage, "Cannot ", action, " ", path, ": ", reason);
}

}  // namespace lakebed
