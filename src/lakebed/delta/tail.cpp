#include "lakebed/delta/tail.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <set>
#include <utility>

namespace lakebed::delta {

void Tail::Append(FileActionList actions) {
  // Small lists are joined, so that a tail of many commits is still cheap to copy.
  constexpr size_t kJoinedBytes = 32 << 10;
  if (actions.size() == 0) return;
  size_ += actions.size();
  if (!lists_.empty() && lists_.back()->bytes() + actions.bytes() <= kJoinedBytes) {
    FileActionList joined = *lists_.back();
    joined.AddAll(actions);
    actions = std::move(joined);
    lists_.pop_back();
  }
  actions.ShrinkToFit();
  lists_.push_back(std::make_shared<const FileActionList>(std::move(actions)));
}

Tail Tail::Since(Version version) const {
  auto first = std::ranges::partition_point(lists_, [&](const auto& list) { return list->front().version < version; });
  if (first != lists_.begin()) --first;
  Tail since;
  since.lists_.assign(first, lists_.end());
  for (const auto& list : since.lists_) since.size_ += list->size();
  return since;
}

TailIndex::TailIndex(Runtime& runtime, std::string root, const Tail& tail) : runtime_(runtime), root_(std::move(root)) {
  records_.reserve(tail.size());
  entries_.reserve(tail.size());
  std::string key;
  for (const auto& list : tail.lists_) {
    list->ForEach([&](const FileAction& action, const char* record) {
      entries_.push_back({std::hash<std::string>()(KeyOf(root_, action, key)), records_.size()});
      records_.push_back(record);
    });
  }
  std::sort(entries_.begin(), entries_.end());
  DropOverridden();
}

void TailIndex::DropOverridden() {
  std::string key;
  for (auto run = entries_.begin(); run != entries_.end();) {
    const auto end = std::find_if(run, entries_.end(), [&](const Entry& entry) { return entry.hash != run->hash; });
    if (end - run > 1) {
      std::set<std::string> newer;
      for (auto entry = end; entry != run;) {
        const char*& record = records_[(--entry)->position];
        if (!newer.insert(KeyOf(root_, FileActionList::Unpack(record), key)).second) record = nullptr;
      }
    }
    run = end;
  }
  std::erase_if(entries_, [&](const Entry& entry) { return records_[entry.position] == nullptr; });
}

bool TailIndex::Overrides(const FileAction& action, std::string& key) const {
  if (entries_.empty()) return false;
  const size_t hash = std::hash<std::string>()(KeyOf(root_, action, key));
  for (auto entry = std::lower_bound(entries_.begin(), entries_.end(), Entry{hash, 0});
       entry != entries_.end() && entry->hash == hash; ++entry) {
    std::string other;
    if (KeyOf(root_, FileActionList::Unpack(records_[entry->position]), other) == key) return true;
  }
  return false;
}

void TailIndex::Visit(bool removes, Order order, const BatchVisitor& visit) const {
  constexpr size_t kBatchSize = STANDARD_VECTOR_SIZE;
  const auto visit_batch = [&](size_t batch) {
    const size_t end = std::min(records_.size(), (batch + 1) * kBatchSize);
    std::vector<FileAction> actions;
    actions.reserve(end - batch * kBatchSize);
    for (size_t position = batch * kBatchSize; position < end; ++position) {
      if (records_[position] == nullptr) continue;
      const FileAction action = FileActionList::Unpack(records_[position]);
      if (action.removes == removes) actions.push_back(action);
    }
    if (!actions.empty()) visit(actions, {std::numeric_limits<size_t>::max(), batch});
  };
  const size_t batches = (records_.size() + kBatchSize - 1) / kBatchSize;
  if (order == Order::kAny) return runtime_.ParallelFor(batches, visit_batch);
  for (size_t batch = 0; batch < batches; ++batch) visit_batch(batch);
}

}  // namespace lakebed::delta
