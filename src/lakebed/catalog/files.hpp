#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lakebed/storage/runtime.hpp"

namespace lakebed {

// The most bytes of a pointer, a tombstone or the record of a drop.
inline constexpr int64_t kMaxNoteBytes = 16 << 10;

// `CreateIfAbsent` for bytes that nobody else writes, so that reading them back settles an unknown outcome.
bool CreateExclusively(Storage& storage, const std::string& path, std::string_view bytes);
void DeleteDurably(Storage& storage, const std::string& path);
void DeleteDurably(Storage& storage, std::span<const std::string> paths);

// The files at every depth, relative to the folder.
std::vector<std::string> FilesUnder(Storage& storage, const std::string& folder);
// The names of the folders one level down that could name a table or a schema.
std::vector<std::string> FoldersIn(Storage& storage, const std::string& folder);

// These take names relative to the folders. The copies are durable, and on a disk they appear in the given order.
void CopyFiles(Runtime& runtime, const std::string& from, const std::string& to, const std::vector<std::string>& names);
void DeleteFiles(Storage& storage, const std::string& folder, const std::vector<std::string>& names);

}  // namespace lakebed
