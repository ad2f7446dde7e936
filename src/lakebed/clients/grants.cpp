#include "lakebed/clients/grants.hpp"

#include <algorithm>
#include <charconv>

#include "lakebed/clients/remote_storage.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

// A grant is renewed when it has less than the first to live, and is not replaced while it has more than the second.
constexpr Millis kRenewGrantBelow = 60'000;
constexpr Millis kKeepGrantAbove = 10 * 60'000;

}  // namespace

void Grants::Add(const Grant& grant) {
  const std::lock_guard lock(mutex_);
  // Catalogs vend new keys with every answer, and new keys mean new connections.
  Grant& current = grants_[grant.prefix];
  if (TimeLeft(current).value_or(0) <= kKeepGrantAbove) {
    current = grant;
  }
  current.renew = grant.renew;
}

Properties Grants::SettingsFor(std::string_view path) {
  std::optional<Grant> grant = Nearest(path);
  if (grant && grant->renew && TimeLeft(*grant).value_or(kRenewGrantBelow) < kRenewGrantBelow) {
    grant->renew();
    grant = Nearest(path);
  }
  return grant && TimeLeft(*grant).value_or(1) > 0 ? std::move(grant->settings) : Properties();
}

std::optional<Grant> Grants::Nearest(std::string_view path) {
  const std::lock_guard lock(mutex_);
  for (; !grants_.empty(); path = ParentOf(path)) {
    if (const auto found = grants_.find(path); found != grants_.end()) {
      return found->second;
    }
    if (ParentOf(path) == path) {
      break;
    }
  }
  return std::nullopt;
}

std::optional<Millis> Grants::TimeLeft(const Grant& grant) const {
  const auto found = grant.settings.find(expiry_key_);
  if (found == grant.settings.end()) {
    return std::nullopt;
  }
  Millis expiry = 0;
  std::from_chars(found->second.data(), found->second.data() + found->second.size(), expiry);
  return std::max<Millis>(expiry, 0) - WallClock();
}

}  // namespace lakebed
