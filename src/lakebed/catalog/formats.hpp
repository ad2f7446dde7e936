#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lakebed/table/sighting.hpp"
#include "lakebed/table/table.hpp"

namespace lakebed {

// What a catalog knows of a format: how to recognise and open a table, and which files make it exist.
struct FormatKind {
  std::string_view name;
  Sighting (*look)(Runtime& runtime, const std::string& path);
  std::shared_ptr<Format> (*open)(Runtime& runtime, std::string path);
  // Whether a SQL or REST catalog has taken the table over.
  bool (*is_adopted)(Runtime& runtime, const std::string& root);
  // Whether a table can be written after its folder has moved.
  bool is_movable;

  // The log is the set of files without which a table's folder is just a heap of data. These take names within
  // `log_folder`.
  std::string_view log_folder;
  bool (*is_log_file)(std::string_view name);
  // Nothing for a file that belongs to no one version, such as a hint.
  std::optional<int64_t> (*version_of)(std::string_view name);
  std::string (*commit_name)(int64_t version);
};

// The first is the default, and is the one that a folder with several opens as.
std::span<const FormatKind> AllFormats();
// Whatever its case. Null when there is none.
const FormatKind* FindFormat(std::string_view name);
// The default for an empty name. Throws for an unknown one.
const FormatKind& RequireFormat(std::string_view name);

struct Detection {
  // Null when the path holds no table.
  const FormatKind* kind = nullptr;
  // As `Sighting::preload`.
  std::function<void(Format&)> preload;
};

Detection DetectTable(Runtime& runtime, const std::string& path);
// Only its kind.
const FormatKind* DetectFormat(Runtime& runtime, const std::string& path);
// For a table that was just detected and opened, and that a transaction is about to use.
void WarmUp(const Table& table, const Detection& detection);

// The format of the table that CREATE TABLE adopts. Throws if there is none, or it is not the `expected` one, if any.
const FormatKind& RequireTableAt(Runtime& runtime, const std::string& path, const std::string& expected);
// Throws kAlreadyExists if the path holds a table.
void RequireNoTableAt(Runtime& runtime, const std::string& path);

// Null also for a table that is damaged or beyond Lakebed, which can be dropped all the same.
SnapshotPtr ReadableHead(const Table& table);

// A table that is committed to by path. Reads nothing.
Table TableAt(Runtime& runtime, const FormatKind& kind, const std::string& path, std::string name, bool read_only);

}  // namespace lakebed
