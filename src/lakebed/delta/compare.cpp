#include "lakebed/delta/compare.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <unordered_map>

#include "lakebed/delta/file_lister.hpp"

namespace lakebed::delta {
namespace {

constexpr Version kCommitsPerWave = 1024;

// Whether the commit adds only files that were not live, and removes only files that were. Others may add a live file
// again, to refresh its statistics.
bool IsPlainCommit(const CommitRecord& record) {
  constexpr auto kPlain =
      std::to_array<std::string_view>({"WRITE", "UPDATE", "DELETE", "MERGE", "OPTIMIZE", "STREAMING UPDATE"});
  return (record.engine.starts_with(kEngineName) && !record.sets_metadata) ||
         std::ranges::find(kPlain, record.operation.name) != kPlain.end();
}

// The files that two versions may disagree on, as each of them lists them.
class TouchedFiles {
 public:
  struct File {
    std::optional<OwnedAction> older;
    std::optional<OwnedAction> newer;
    // `older` is yet to be looked up.
    bool in_doubt = false;
  };

  TouchedFiles(const DeltaSnapshot& older, const DeltaSnapshot& newer) : root_(newer.folder().root()) {
    if (older.metadata().id == newer.metadata().id && ReadCommits(older.ordinal() + 1, newer)) {
      if (std::ranges::any_of(files_, &File::in_doubt)) LookUp(older);
      return;
    }
    files_.clear();
    positions_.clear();
    ReadAll(older, &File::older);
    ReadAll(newer, &File::newer);
  }

  // In the order in which the log first names them.
  const std::deque<File>& files() const { return files_; }

 private:
  // Also tells whether it is new.
  std::pair<File&, bool> Touch(const FileAction& action) {
    const auto [position, is_new] = positions_.emplace(KeyOf(root_, action, key_), files_.size());
    return {is_new ? files_.emplace_back() : files_[position->second], is_new};
  }

  bool ReadCommits(Version first, const DeltaSnapshot& newer) {
    for (; first <= newer.ordinal(); first += kCommitsPerWave) {
      for (const CommitPtr& commit : newer.ReadCommits(first, std::min(first + kCommitsPerWave - 1, newer.ordinal()))) {
        if (!commit) return false;
        const bool plain = IsPlainCommit(commit->record);
        commit->actions.files.ForEach([&](const FileAction& action, const char*) { Apply(action, plain); });
      }
    }
    return true;
  }

  void Apply(const FileAction& action, bool plain) {
    const auto [file, is_new] = Touch(action);
    if (is_new) {
      // A remove stands in for its add only if it repeats all that matters.
      file.in_doubt = !plain || (action.removes && (!action.complete || action.stats.empty()));
      if (action.removes && !file.in_doubt) file.older.emplace(action);
    }
    if (action.removes) {
      file.newer.reset();
    } else {
      file.newer.emplace(action);
    }
  }

  void LookUp(const DeltaSnapshot& older) {
    std::mutex mutex;
    older.VisitAdds(Order::kAny, [&](std::span<const FileAction> actions, BatchPosition) {
      std::string key;
      for (const FileAction& action : actions) {
        if (const auto position = positions_.find(KeyOf(root_, action, key)); position != positions_.end()) {
          const std::lock_guard lock(mutex);
          files_[position->second].older.emplace(action);
        }
      }
    });
  }

  void ReadAll(const DeltaSnapshot& snapshot, std::optional<OwnedAction> File::* side) {
    snapshot.VisitAdds(Order::kLog, [&](std::span<const FileAction> actions, BatchPosition) {
      for (const FileAction& action : actions) (Touch(action).first.*side).emplace(action);
    });
  }

  const std::string& root_;
  std::deque<File> files_;
  std::unordered_map<std::string, size_t> positions_;
  std::string key_;
};

// Whether a filter that was made for `to` means the same for `from`'s files.
bool FilterFits(const FileFilter& filter, const Definition& from, const Definition& to) {
  const auto same_field = [&](FieldId id) {
    const Field* before = from.metadata.schema.Find(id);
    const Field* after = to.metadata.schema.Find(id);
    return before == nullptr ||
           (after != nullptr && before->type == after->type && before->FileName() == after->FileName());
  };
  const auto same_source = [&](const PartitionField& before, const PartitionField& after) {
    return before.source_id == after.source_id && same_field(before.source_id);
  };
  return std::ranges::all_of(filter.fields(), same_field) &&
         std::ranges::equal(from.metadata.spec.fields, to.metadata.spec.fields, same_source);
}

}  // namespace

FileDifference CompareSnapshots(const DeltaSnapshot& from, const DeltaSnapshot& to, const FileFilter& filter) {
  const bool forward = from.ordinal() <= to.ordinal();
  const TouchedFiles touched(forward ? from : to, forward ? to : from);
  const FileFilter keep_all;
  const std::string& root = to.folder().root();
  FileLister from_lister(root, from.definition(),
                         FilterFits(filter, from.definition(), to.definition()) ? filter : keep_all);
  FileLister to_lister(root, to.definition(), filter);
  FileDifference difference;
  for (const TouchedFiles::File& file : touched.files()) {
    const std::optional<OwnedAction>& before = forward ? file.older : file.newer;
    const std::optional<OwnedAction>& after = forward ? file.newer : file.older;
    if (before && !after) from_lister.List(before->action(), difference.before);
    if (after && !before) to_lister.List(after->action(), difference.after);
  }
  return difference;
}

}  // namespace lakebed::delta
