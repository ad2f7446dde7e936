#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lakebed/storage/http.hpp"
#include "lakebed/storage/settings.hpp"

namespace lakebed {

struct HdfsReply : HttpReply {
  // Who answered or failed to, fit to be shown.
  std::string server;
  // The Java exception of a refusal, such as FileNotFoundException. Empty when it did not come from Hadoop.
  std::string exception;
  std::string message;
  // An attempt at the request may have been carried out, whatever `status` says.
  bool in_doubt = false;

  bool MeansNoSuchFile() const;
};

// The name nodes of one cluster, as one user reaches them over WebHDFS. Safe to share between threads.
class HdfsCluster {
 public:
  // Throws kInvalidInput if the settings name no web address.
  HdfsCluster(HttpClient& http, const StoreSettings& settings);

  // Asks the active name node, until there is an answer that is not worth another attempt. `operation` is the value of
  // `op`, with any further parameters.
  HdfsReply Ask(const char* method, const std::string& path, const std::string& operation,
                int64_t limit = kMaxJsonBytes);
  // Asks, and then sends the request once to the data node that the name node points to.
  HdfsReply Transfer(const char* method, const std::string& path, const std::string& operation, std::string_view body,
                     int64_t limit);
  // Transfers a file, or the part that the parameters in `range` choose, trying again if need be.
  HdfsReply Download(const std::string& path, const std::string& range, int64_t limit);

  // Throws kStorage, as in "Cannot read hdfs://n/p: ...", with the remedy.
  [[noreturn]] void Fail(std::string_view action, const std::string& path, const HdfsReply& reply) const;

 private:
  HdfsReply SendOnce(const HttpRequest& request, std::string_view role);

  HttpClient& http_;
  std::vector<std::string> name_nodes_;
  std::atomic<size_t> active_ = 0;
  std::string token_;
  // The parameter that says who asks.
  std::string identity_;
};

// Completes the settings from the environment.
StoreSettings WithHdfsVariables(StoreSettings settings);
// Whether the body is `{"boolean": true}`.
bool SaysTrue(const HdfsReply& reply);
// `/a/b` for `hdfs://name-node/a/b`.
std::string PathWithinCluster(const std::string& path);

}  // namespace lakebed
