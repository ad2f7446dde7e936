#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lakebed/model/metadata.hpp"

namespace lakebed {

struct FileInfo {
  std::string path;
  int64_t size = 0;
  Millis modified = 0;
  // Differs between two files that were at one path at different times.
  std::string etag;
  bool is_directory = false;
};

struct ListOptions {
  // Gives the files at every depth and no directories. Otherwise the files and directories one level down.
  bool recursive = false;
  // Only names above this one, bytewise. Not with `recursive`.
  std::string start_after;
  // False lets the store leave out size, time and etag where they cost a call for each file.
  bool with_info = true;
};

// How an attempt to publish ended.
enum class Outcome : uint8_t {
  kPublished,
  kLost,     // Someone else was first. Ours did not land and never will.
  kUnknown,  // Ours may have landed, or may land later.
};

// A file being written. Dropping it before `Close` abandons it.
class OutputFile {
 public:
  virtual ~OutputFile() = default;
  virtual void Append(std::string_view bytes) = 0;
  virtual void Close() = 0;
};

// The right to go next among this machine's writers, held until it is destroyed. It orders writers and guards nothing.
class Turn {
 public:
  virtual ~Turn() = default;
};

// What a catalog hands out for reaching one table's files.
struct Grant {
  // The folder that it holds for.
  std::string prefix;
  // Under Iceberg's names, such as `s3.access-key-id`.
  Properties settings;
  // Asks the catalog again, which answers with a new grant.
  std::function<void()> renew;
};

// The one I/O seam. Paths are absolute and canonical (see `CanonicalPath`); directories come into being as needed.
// Failures throw kStorage. Safe to share between threads.
class Storage {
 public:
  virtual ~Storage() = default;

  // Nothing when the file does not exist. A file above `limit` bytes throws kCorrupt before it is read.
  virtual std::optional<std::string> Read(const std::string& path, int64_t limit) = 0;
  // Fills `buffer`; throws kCorrupt when the file is missing or too short.
  virtual void ReadAt(const std::string& path, int64_t offset, std::span<char> buffer) = 0;
  virtual std::optional<FileInfo> Stat(const std::string& path) = 0;
  // In no order. A missing directory is empty.
  virtual void List(const std::string& directory, const ListOptions& options,
                    const std::function<void(FileInfo)>& visit) = 0;

  // For a name that nobody else uses. The file is not durable until `Sync`.
  virtual std::unique_ptr<OutputFile> Create(const std::string& path) = 0;
  // Makes the files durable, with their entries in every directory above them. In parallel.
  virtual void Sync(std::span<const std::string> paths) = 0;
  // Creates the whole file atomically and durably, unless the path is taken. If it throws, nothing was created.
  virtual Outcome CreateIfAbsent(const std::string& path, std::string_view bytes) = 0;
  // Creates or replaces the whole file atomically. A crash may undo it or leave it empty, unless `Sync` follows.
  virtual void Replace(const std::string& path, std::string_view bytes) = 0;
  // Returns how many of the files were there, where the store tells; a missing one is no error.
  virtual int64_t Delete(std::span<const std::string> paths) = 0;

  // The defaults of these four suit a store without directories.
  // Creates or replaces `to` atomically, by a hard link or within the store if it can. Not durable until `Sync`.
  virtual void Copy(const std::string& from, const std::string& to);
  // Renames a directory atomically and durably, to a path that is free.
  virtual void Move(const std::string& from, const std::string& to);
  // Makes the deletions in the directory durable.
  virtual void SyncDirectory(const std::string& directory) {}
  // Removes the directories below `directory` that hold no file, and then it too if it is empty. Never fails.
  virtual void RemoveEmptyDirectories(const std::string& directory) {}

  // Uses the grant for the paths in its folder from now on. A store that needs no credentials ignores it.
  virtual void Authorize(const Grant& grant) {}

  // Waits for this machine's earlier writers of the table, but only so long, since one may be stopped. May be null.
  virtual std::unique_ptr<Turn> TakeTurn(const std::string& table_root) = 0;
  // Whether each call at this path is a round trip, so that one listing beats probing.
  virtual bool IsRemote(const std::string& path) const = 0;

  // `Create`, `Append` and `Close`.
  void Write(const std::string& path, std::string_view bytes);
};

}  // namespace lakebed
