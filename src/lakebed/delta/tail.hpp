#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "lakebed/delta/checkpoint.hpp"
#include "lakebed/delta/file_action.hpp"

namespace lakebed::delta {

// The file actions of the commits since a checkpoint, oldest first. Copies share all but a little of their memory.
class Tail {
 public:
  void Append(FileActionList actions);
  size_t size() const { return size_; }
  // The actions from `version` on, and maybe some before.
  Tail Since(Version version) const;

 private:
  friend class TailIndex;

  std::vector<std::shared_ptr<const FileActionList>> lists_;
  size_t size_ = 0;
};

// A tail's newest action for each file. The tail must outlive it.
class TailIndex {
 public:
  TailIndex(Runtime& runtime, std::string root, const Tail& tail);

  // Whether the tail has an action for the same file. `key` is scratch space.
  bool Overrides(const FileAction& action, std::string& key) const;
  // The positions come after those of any checkpoint.
  void Visit(bool removes, Order order, const BatchVisitor& visit) const;

 private:
  struct Entry {
    size_t hash;
    size_t position;
    auto operator<=>(const Entry&) const = default;
  };

  void DropOverridden();

  Runtime& runtime_;
  std::string root_;
  // In the log's order; null for an action that a later one overrides.
  std::vector<const char*> records_;
  // The others, sorted.
  std::vector<Entry> entries_;
};

}  // namespace lakebed::delta
