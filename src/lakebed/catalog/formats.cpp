#include "lakebed/catalog/formats.hpp"

#include <array>
#include <charconv>
#include <utility>

#include "lakebed/catalog/catalog.hpp"
#include "lakebed/catalog/dropped_tables.hpp"
#include "lakebed/catalog/names.hpp"
#include "lakebed/catalog/table_log.hpp"
#include "lakebed/delta/delta.hpp"
#include "lakebed/iceberg/iceberg.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/storage/round_trips.hpp"
#include "lakebed/table/leases.hpp"

namespace lakebed {
namespace {

// The number before the first dot.
std::optional<int64_t> LeadingVersion(std::string_view name) {
  int64_t version = 0;
  const char* end = name.data() + name.size();
  const auto [rest, error] = std::from_chars(name.data(), end, version);
  const bool valid = error == std::errc() && rest != end && *rest == '.' && version >= 0 && version < INT64_MAX;
  return valid ? std::optional(version) : std::nullopt;
}

constexpr FormatKind kDeltaKind{
    .name = "delta",
    .look = delta::Look,
    .open = delta::Open,
    .is_adopted = [](Runtime&, const std::string&) { return false; },
    .is_movable = true,
    .log_folder = "_delta_log",
    .is_log_file = [](std::string_view) { return true; },
    .version_of = LeadingVersion,
    .commit_name =
        [](int64_t version) {
          const std::string digits = std::to_string(version);
          return std::string(20 - digits.size(), '0') + digits + ".json";
        },
};

// Manifests are no part of the log: running readers need them, and their names never recur.
constexpr FormatKind kIcebergKind{
    .name = "iceberg",
    .look = iceberg::Look,
    .open = iceberg::Open,
    .is_adopted = iceberg::WasHandedOver,
    .is_movable = false,
    .log_folder = "metadata",
    .is_log_file =
        [](std::string_view name) {
          return name.find(".metadata.json") != std::string_view::npos ||
                 name.find("version-hint.text") != std::string_view::npos;
        },
    .version_of =
        [](std::string_view name) { return name.starts_with('v') ? LeadingVersion(name.substr(1)) : std::nullopt; },
    .commit_name = [](int64_t version) { return Concat("v", version, ".metadata.json"); },
};

constexpr std::array kFormatKinds{kDeltaKind, kIcebergKind};

}  // namespace

std::span<const FormatKind> AllFormats() { return kFormatKinds; }

const FormatKind* FindFormat(std::string_view name) {
  for (const FormatKind& kind : kFormatKinds) {
    if (SameName(kind.name, name)) {
      return &kind;
    }
  }
  return nullptr;
}

const FormatKind& RequireFormat(std::string_view name) {
  const FormatKind* kind = name.empty() ? kFormatKinds.data() : FindFormat(name);
  if (kind == nullptr) {
    throw Error(ErrorKind::kInvalidInput, "There is no table format \"", name, "\". Use delta or iceberg.");
  }
  return *kind;
}

Detection DetectTable(Runtime& runtime, const std::string& path) {
  std::array<Sighting, kFormatKinds.size()> sightings;
  const auto look = [&](size_t index) { sightings.at(index) = kFormatKinds.at(index).look(runtime, path); };
  static_assert(kFormatKinds.size() == 2);
  Overlap(runtime, path, [&] { look(0); }, [&] { look(1); });
  for (size_t index = 0; index < sightings.size(); ++index) {
    if (sightings.at(index).is_table()) {
      return {&kFormatKinds.at(index), std::move(sightings.at(index).preload)};
    }
  }
  return {};
}

const FormatKind* DetectFormat(Runtime& runtime, const std::string& path) { return DetectTable(runtime, path).kind; }

// The lease lingers, and the transaction takes it over before it reads the head. What is loaded here, before the lease
// is in force, only spares that read the files that have not changed.
void WarmUp(const Table& table, const Detection& detection) {
  if (!detection.preload) {
    return;
  }
  const auto preload = [&] {
    try {
      detection.preload(*table.format);
    } catch (const Error& error) {
      // A clean-up or a drop may have taken files. If it is damage, the transaction will meet it too.
      if (error.kind() == ErrorKind::kStorage) {
        throw;
      }
    }
  };
  std::unique_ptr<Lease> lease;
  Overlap(table.runtime, table.format->root(), preload, [&] { lease = table.leases->TryTake(table, kEveryVersion); });
}

const FormatKind& RequireTableAt(Runtime& runtime, const std::string& path, const std::string& expected) {
  const FormatKind* kind = DetectFormat(runtime, path);
  if (kind == nullptr) {
    throw Error(ErrorKind::kNotFound, "There is no table at ", path,
                " to adopt. To create one there, list its columns or add AS and a query.");
  }
  if (!expected.empty() && &RequireFormat(expected) != kind) {
    throw Error(ErrorKind::kInvalidInput, "The table at ", path, " is in the ", kind->name, " format, not ", expected,
                ". Name that format instead.");
  }
  return *kind;
}

void RequireNoTableAt(Runtime& runtime, const std::string& path) {
  if (const FormatKind* kind = DetectFormat(runtime, path)) {
    throw Error(ErrorKind::kAlreadyExists, "A table in the ", kind->name, " format already exists at ", path,
                ". Choose another location, or adopt it with CREATE TABLE name LOCATION '...' and no columns.");
  }
}

SnapshotPtr ReadableHead(const Table& table) {
  try {
    return table.Latest();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kStorage) {
      throw;
    }
    return nullptr;
  }
}

Table TableAt(Runtime& runtime, const FormatKind& kind, const std::string& path, std::string name, bool read_only) {
  return {.runtime = runtime,
          .format = kind.open(runtime, path),
          .name = std::move(name),
          .read_only = read_only,
          .is_dropped = [&runtime, path] { return TableLog(runtime, path).FindTombstone().has_value(); },
          .was_dropped_before =
              [&runtime, path](const Snapshot& base, const PreparedCommit& commit) {
                return DroppedTables(runtime, path).WasDroppedBefore(base.metadata().id, commit.path);
              }};
}

std::string FormatAt(Runtime& runtime, const std::string& path) {
  const FormatKind* kind = DetectFormat(runtime, CanonicalPath(path));
  return kind != nullptr ? std::string(kind->name) : "";
}

}  // namespace lakebed
