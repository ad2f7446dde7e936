#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "lakebed/storage/storage.hpp"

namespace lakebed {

// What catalogs have handed out for one store. Safe to share between threads.
class Grants {
 public:
  // `expiry_key` names the setting that says when a grant ends, in milliseconds since 1970.
  explicit Grants(std::string expiry_key) : expiry_key_(std::move(expiry_key)) {}

  void Add(const Grant& grant);
  // The settings of the grant for the nearest folder, renewed if it is about to end. Empty when there is none.
  Properties SettingsFor(std::string_view path);

 private:
  std::optional<Grant> Nearest(std::string_view path);
  std::optional<Millis> TimeLeft(const Grant& grant) const;

  const std::string expiry_key_;
  std::mutex mutex_;
  std::map<std::string, Grant, std::less<>> grants_;
};

}  // namespace lakebed
