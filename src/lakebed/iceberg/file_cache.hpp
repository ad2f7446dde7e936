#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

#include "lakebed/iceberg/lazy.hpp"

namespace lakebed::iceberg {

// Keeps what was decoded from immutable files, and drops what was used longest ago to stay within a budget of bytes.
// Threads that ask for the same key at once wait for one load.
template <typename T>
class FileCache {
 public:
  using Pointer = std::shared_ptr<const T>;
  using Measure = size_t (*)(const T&);

  FileCache(size_t budget, Measure measure) : budget_(budget), measure_(measure) {}

  template <typename Load>
  Pointer Get(const std::string& key, const Load& load) {
    const std::shared_ptr<Slot> slot = Touch(key);
    return slot->value.Get([&] {
      Pointer value = load();
      Charge(*slot, measure_(*value) + key.size() + sizeof(Slot));
      return value;
    });
  }

 private:
  struct Slot {
    std::string key;
    Lazy<Pointer> value;
    size_t size = 0;
    bool evicted = false;
  };
  using Slots = std::list<std::shared_ptr<Slot>>;

  std::shared_ptr<Slot> Touch(const std::string& key) {
    const std::lock_guard lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) {
      slots_.splice(slots_.begin(), slots_, found->second);
    } else {
      slots_.push_front(std::make_shared<Slot>());
      slots_.front()->key = key;
      index_.emplace(slots_.front()->key, slots_.begin());
    }
    return slots_.front();
  }

  void Charge(Slot& slot, size_t size) {
    const std::lock_guard lock(mutex_);
    if (slot.evicted) return;
    slot.size = size;
    used_ += size;
    while (used_ > budget_ && slots_.back().get() != &slot) {
      used_ -= slots_.back()->size;
      slots_.back()->evicted = true;
      index_.erase(slots_.back()->key);
      slots_.pop_back();
    }
  }

  const size_t budget_;
  const Measure measure_;
  std::mutex mutex_;
  size_t used_ = 0;
  // Most recently used first.
  Slots slots_;
  std::unordered_map<std::string_view, typename Slots::iterator> index_;
};

}  // namespace lakebed::iceberg
