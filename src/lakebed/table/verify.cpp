#include "lakebed/table/verify.hpp"

#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/parquet/reader.hpp"
#include "lakebed/table/sweep_plan.hpp"

namespace lakebed {
namespace {

constexpr double kSurveyShare = 0.1;

void CheckStoredFile(Runtime& runtime, const std::string& path, const NeededFile& file) {
  const std::optional<FileInfo> found = runtime.storage().Stat(path);
  if (!found) throw Error(ErrorKind::kCorrupt, "The file ", path, " is missing");
  if (file.size >= 0 && found->size != file.size) {
    throw Error(ErrorKind::kCorrupt, "The file ", path, found->size < file.size ? " is truncated" : " is damaged",
                ": it has ", found->size, " bytes, and the table's metadata says ", file.size);
  }
  if (!file.holds_rows) return;
  std::atomic<int64_t> rows = 0;
  parquet::ReadFile(
      runtime, path, found->size, Schema::Of(parquet::Summarize(runtime, path, found->size).schema.fields),
      [&](duckdb::DataChunk& chunk, int64_t) { rows += static_cast<int64_t>(chunk.size()); }, /*parallel=*/true);
  if (file.rows >= 0 && rows != file.rows) {
    throw Error(ErrorKind::kCorrupt, "The file ", path, " is damaged: it has ", rows.load(),
                " rows, and the table's metadata says ", file.rows);
  }
}

}  // namespace

std::vector<Finding> Verify(const Table& table, const ProgressSink& progress) {
  Runtime& runtime = table.runtime;
  const std::unique_ptr<Inventory> inventory = table.format->TakeInventory(
      {.with_checks = true, .progress = [&](double share) { progress(share * kSurveyShare); }});
  // Where the log outlives the files, any engine's clean-up may have taken those that are past the retention.
  const Millis cutoff = runtime.Now() - inventory->head->metadata().rules.retention;
  const auto is_retained = [&](const Need& need) {
    return !inventory->expires_by_files || (need.until > cutoff && need.last >= inventory->versions.front().ordinal);
  };

  std::mutex mutex;
  std::map<std::string, Finding> findings;
  const auto report = [&](const std::string& path, const Need& need, const std::string& text) {
    const std::optional<Version> version =
        inventory->versions.empty() ? std::nullopt : std::optional(VersionAtOrdinal(*inventory, need.last));
    const std::lock_guard lock(mutex);
    findings.try_emplace(path, Finding{version, path, text});
  };
  for (const Problem& problem : inventory->problems) report(problem.path, problem.need, problem.text);

  std::vector<FileCheck> checks;
  for (const auto& entry : inventory->files) {
    if (entry.second.kind == FileKind::kLog) continue;  // No version is read from an earlier metadata file.
    checks.push_back({entry.first, entry.second.need, [&] { CheckStoredFile(runtime, entry.first, entry.second); }});
  }
  std::ranges::move(inventory->checks, std::back_inserter(checks));
  std::erase_if(checks, [&](const FileCheck& check) { return !is_retained(check.need); });
  std::atomic<size_t> done = 0;
  const auto run = [&](size_t index) {
    try {
      checks[index].run();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kStorage) throw;
      report(checks[index].path, checks[index].need, error.message());
    }
    progress(kSurveyShare + (1 - kSurveyShare) * static_cast<double>(++done) / static_cast<double>(checks.size()));
  };
  runtime.ParallelFor(checks.size(), run, runtime.storage().IsRemote(table.format->root()));

  std::vector<Finding> sorted;
  sorted.reserve(findings.size());
  for (auto& [path, finding] : findings) sorted.push_back(std::move(finding));
  return sorted;
}

}  // namespace lakebed
