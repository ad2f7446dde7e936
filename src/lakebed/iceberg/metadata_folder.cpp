#include "lakebed/iceberg/metadata_folder.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "lakebed/iceberg/properties.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/storage/round_trips.hpp"

namespace lakebed::iceberg {
namespace {

constexpr std::array<std::string_view, 3> kMetadataEndings = {".metadata.json", ".gz.metadata.json",
                                                              ".metadata.json.gz"};
constexpr std::string_view kHintName = "version-hint.text";
constexpr int64_t kMaxHintBytes = 1024;

std::optional<int64_t> VersionNumber(std::string_view digits) {
  const std::optional<int64_t> number = ParseInteger(digits);
  return number >= 0 && number < (int64_t{1} << 62) ? number : std::nullopt;
}

}  // namespace

bool IsMetadataFileName(std::string_view path) {
  return (path.ends_with(kMetadataEndings[0]) || path.ends_with(kMetadataEndings[2])) && !NameOf(path).starts_with('.');
}

std::optional<int64_t> MetadataVersionOf(std::string_view path) {
  const std::string_view name = NameOf(path);
  const size_t dot = name.find('.');
  if (!name.starts_with('v') || dot == std::string_view::npos) return std::nullopt;
  const bool ends_well = std::ranges::find(kMetadataEndings, name.substr(dot)) != kMetadataEndings.end();
  return ends_well ? VersionNumber(name.substr(1, dot - 1)) : std::nullopt;
}

MetadataFolder::MetadataFolder(Storage& storage, std::string_view root)
    : storage_(storage), folder_(JoinPath(root, "metadata")) {}

std::string MetadataFolder::PathOf(int64_t version) const {
  return JoinPath(folder_, "v" + std::to_string(version)).append(kMetadataEndings[0]);
}

std::optional<std::string> MetadataFolder::Find(int64_t version, bool plain_only) const {
  if (!plain_only) return FindNamed("v" + std::to_string(version));
  return storage_.Stat(PathOf(version)) ? std::optional(PathOf(version)) : std::nullopt;
}

std::optional<std::string> MetadataFolder::FindNamed(const std::string& name) const {
  for (const std::string_view ending : kMetadataEndings) {
    std::string path = JoinPath(folder_, name).append(name.ends_with(ending) ? "" : ending);
    if (storage_.Stat(path)) return path;
  }
  return std::nullopt;
}

MetadataFolder::Hint MetadataFolder::ReadHint() const {
  std::string text;
  try {
    text = storage_.Read(JoinPath(folder_, kHintName), kMaxHintBytes).value_or("");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCorrupt) throw;
  }
  duckdb::StringUtil::Trim(text);
  if (const std::optional<int64_t> version = VersionNumber(text)) return {.version = *version};
  const bool is_name = text.size() < 200 && std::ranges::all_of(
                                                text,
                                                [](char character) {
                                                  return duckdb::StringUtil::CharacterIsAlphaNumeric(character) ||
                                                         character == '-' || character == '.' || character == '_';
                                                });
  return {.name = is_name ? text : ""};
}

void MetadataFolder::WriteCatalogHint() const {
  storage_.Replace(JoinPath(folder_, kHintName), kCatalogHint);
  SyncHint();
}

void MetadataFolder::SyncHint() const {
  const std::string path = JoinPath(folder_, kHintName);
  storage_.Sync({&path, 1});
}

void MetadataFolder::WriteHint(int64_t version) const {
  storage_.Replace(JoinPath(folder_, kHintName), std::to_string(version));
}

std::optional<ListedHead> MetadataFolder::ListHead() const {
  if (!storage_.IsRemote(folder_)) return std::nullopt;
  // Manifests and their lists sort before the numbered files and the hint.
  const FirstPage page = ListFirstPage(storage_, folder_, {.start_after = "v"});
  std::map<int64_t, const FileInfo*> versions;
  std::string hint_etag;
  for (const FileInfo& file : page.files) {
    if (NameOf(file.path) == kHintName) hint_etag = file.etag;
    const std::optional<int64_t> version = file.is_directory ? std::nullopt : MetadataVersionOf(file.path);
    if (version && !versions.emplace(*version, &file).second) return std::nullopt;
  }
  if (!page.is_whole || versions.empty()) return std::nullopt;
  const auto& [newest, file] = *versions.rbegin();
  if (newest - versions.begin()->first >= std::ssize(versions)) return std::nullopt;
  return ListedHead{file->path, file->etag, std::move(hint_etag)};
}

std::vector<std::string> MetadataFolder::List() const {
  std::vector<std::string> paths;
  storage_.List(folder_, {.with_info = false}, [&](FileInfo info) {
    if (!info.is_directory && IsMetadataFileName(info.path)) paths.push_back(std::move(info.path));
  });
  return paths;
}

}  // namespace lakebed::iceberg
