#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lakebed/delta/file_action.hpp"
#include "lakebed/delta/protocol.hpp"
#include "lakebed/model/change.hpp"
#include "lakebed/model/json.hpp"

namespace lakebed::delta {

inline constexpr std::string_view kEngineName = "Lakebed";

struct MetadataAction {
  std::string id;
  std::string name;
  std::string description;
  Properties format_options;
  std::string schema;
  std::vector<std::string> partition_columns;
  Properties configuration;
  std::optional<Millis> created;

  bool operator==(const MetadataAction&) const = default;
};

struct AppTransaction {
  int64_t version = 0;
  std::optional<Millis> updated;
};

struct Domain {
  std::string configuration;
  bool removed = false;
};

// The actions that are not about files. Of each, the newest wins.
struct TableState {
  std::optional<Protocol> protocol;
  std::optional<MetadataAction> metadata;
  // The log file that `metadata` came from.
  std::string metadata_source;
  std::map<std::string, AppTransaction> transactions;
  std::map<std::string, Domain> domains;

  bool empty() const { return !protocol && !metadata && transactions.empty() && domains.empty(); }
  void Apply(const TableState& newer);
};

struct Sidecar {
  std::string uri;
  int64_t size = 0;
};

// What one or more log files hold, oldest first.
struct Actions {
  TableState state;
  FileActionList files;
  FileActionList change_files;
  std::vector<Sidecar> sidecars;
};

struct Commit {
  Actions actions;
  // Its `timestamp` is left to the caller, because it depends on the table's properties.
  CommitRecord record;
  std::optional<Millis> commit_timestamp;
};

// Both throw kCorrupt with `path`. `ParseActions` adds to `actions`.
void ParseActions(std::string_view lines, const std::string& path, Version version, Actions& actions);
Commit ParseCommit(std::string_view lines, const std::string& path, Version version);

// Each writes whole lines.
void WriteState(JsonWriter& json, const TableState& state);
void WriteFileAction(JsonWriter& json, const FileAction& action);
void WriteChangeFile(JsonWriter& json, const FileAction& action);
void WriteCommitInfo(JsonWriter& json, const CommitRecord& record, bool in_commit_timestamp);

}  // namespace lakebed::delta
