#pragma once

#include <mutex>
#include <optional>

namespace lakebed::iceberg {

// A value that the first thread to ask for it makes. If that throws, the next one tries again.
template <typename T>
class Lazy {
 public:
  template <typename Make>
  const T& Get(const Make& make) const {
    const std::lock_guard lock(mutex_);
    if (!value_) value_.emplace(make());
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace lakebed::iceberg
