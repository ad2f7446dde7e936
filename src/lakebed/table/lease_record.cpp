#include "lakebed/table/lease_record.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

constexpr int64_t kMaxLeaseBytes = 4096;
// For a process that is seen to be there, and so is only stopped. It is not for ever, because ids are used again.
constexpr Millis kStoppedLeaseTerm = 60 * 60 * 1000;

struct StoredLease {
  FileInfo file;
  bool is_released = false;
  // One that cannot be read may be half written.
  Protection protection = Protection::OfEverything();
  std::optional<bool> is_running;

  bool IsOverdueAt(Millis now) const { return now - file.modified > (is_running ? kStoppedLeaseTerm : kLeaseTerm); }
};

void ReadStoredLease(Runtime& runtime, StoredLease& lease) {
  try {
    const std::optional<std::string> text = runtime.storage().Read(lease.file.path, kMaxLeaseBytes);
    lease.is_released = !text;
    if (!text) return;
    JsonParser parser;
    const Json json = parser.Parse(*text, lease.file.path);
    lease.protection = {json["floor"].Int(), std::max<Millis>(0, json["since"].Int())};
    lease.is_running = runtime.IsRunning(json["process"].StringOr());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
  }
}

// The file is itself a lease that protects nothing, in case it is left behind.
Millis TimeOfStore(Runtime& runtime, const std::string& folder) {
  Storage& storage = runtime.storage();
  const std::string path = JoinPath(folder, runtime.NewUuid());
  storage.Write(path, EncodeLease({}, runtime.ProcessName()));
  const Millis now = storage.Stat(path).value_or(FileInfo{}).modified;
  storage.Delete({&path, 1});
  return now;
}

}  // namespace

void Protection::Add(const Protection& other) {
  floor = std::min(floor, other.floor);
  since = std::min(since, other.since);
}

std::string LeaseFolder(const std::string& table_root) { return JoinPath(JoinPath(table_root, kOwnFolder), "leases"); }

std::string EncodeLease(const Protection& protection, const std::string& process) {
  JsonWriter json;
  json.BeginObject().Key("floor").Int(protection.floor).Key("since").Int(protection.since);
  return json.Key("process").String(process).EndObject().EndLine().Take();
}

LeaseSurvey ReadLeases(Runtime& runtime, const std::string& table_root, bool may_write,
                       const std::function<bool(const std::string& path)>& skips) {
  const std::string folder = LeaseFolder(table_root);
  // Before the listing, so that a pause in between makes no lease look older than it was.
  Millis now = runtime.Now();
  for (bool knows_time = !may_write;; knows_time = true) {
    std::vector<StoredLease> leases;
    runtime.storage().List(folder, {}, [&](FileInfo file) {
      if (!file.is_directory && !(skips && skips(file.path))) leases.push_back({std::move(file)});
    });
    const auto read = [&](size_t index) { ReadStoredLease(runtime, leases[index]); };
    runtime.ParallelFor(leases.size(), read, runtime.storage().IsRemote(folder));
    std::erase_if(leases, [](const StoredLease& lease) { return lease.is_released; });
    if (!knows_time && std::ranges::any_of(leases, [&](const StoredLease& lease) { return lease.IsOverdueAt(now); })) {
      now = TimeOfStore(runtime, folder);
      continue;
    }

    LeaseSurvey survey;
    for (StoredLease& lease : leases) {
      const bool has_ended = lease.is_running == false;
      if (has_ended || lease.IsOverdueAt(now)) {
        survey.lapsed.push_back(
            {std::move(lease.file.path), lease.protection, !has_ended || runtime.storage().IsRemote(folder)});
      } else {
        survey.in_force.Add(lease.protection);
      }
    }
    return survey;
  }
}

}  // namespace lakebed
