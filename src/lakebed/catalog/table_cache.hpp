#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "lakebed/catalog/names.hpp"

namespace lakebed {

// What a catalog has found, by the name as it was asked for. Safe to share between threads.
template <typename Entry>
class TableCache {
 public:
  std::optional<Entry> Get(const TableName& name) const {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find({name.schema, name.table});
    return found == entries_.end() ? std::nullopt : std::optional(found->second);
  }

  void Put(const TableName& name, Entry entry) {
    const std::lock_guard lock(mutex_);
    entries_.insert_or_assign({name.schema, name.table}, std::move(entry));
  }

  // In every spelling.
  void Forget(const TableName& name) {
    const std::lock_guard lock(mutex_);
    std::erase_if(entries_, [&](const auto& entry) { return SameName({entry.first.first, entry.first.second}, name); });
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;
};

}  // namespace lakebed
