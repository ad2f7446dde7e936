#include "lakebed/table/compaction.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace lakebed {

FileSet ChooseFilesToRewrite(FileSet files, const TableMetadata& metadata, const CompactionGoal& goal) {
  using Scope = CompactionGoal::Scope;
  const auto must_go = [&](const DataFile& file) {
    return goal.scope == Scope::kAllFiles || !file.deletes_id.empty() ||
           (goal.scope == Scope::kSmallFiles && file.spec_id != metadata.spec.id);
  };
  std::map<std::pair<int32_t, std::vector<std::optional<std::string>>>, FileSet> partitions;
  for (DataFile& file : files) {
    const bool is_small = goal.scope == Scope::kSmallFiles && file.size < goal.target_size - goal.target_size / 4;
    if (!is_small && !must_go(file)) continue;
    std::vector<std::optional<std::string>> values;
    for (const Value& value : file.partition) {
      values.push_back(value.IsNull() ? std::nullopt : std::optional(value.ToString()));
    }
    partitions[{file.spec_id, std::move(values)}].push_back(std::move(file));
  }
  FileSet chosen;
  for (auto& [partition, members] : partitions) {
    if (std::ssize(members) >= goal.least_files || std::ranges::any_of(members, must_go)) {
      std::ranges::move(members, std::back_inserter(chosen));
    }
  }
  return chosen;
}

}  // namespace lakebed
