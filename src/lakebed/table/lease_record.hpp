#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "lakebed/storage/runtime.hpp"

// Leases as they lie in the table's folder, one file each.
namespace lakebed {

// A lease lapses when it has not been renewed for this long.
inline constexpr Millis kLeaseTerm = 5 * 60 * 1000;
// As a floor: the whole history.
inline constexpr int64_t kEveryVersion = std::numeric_limits<int64_t>::min();

// What one or more leases keep from a clean-up. As constructed, nothing.
struct Protection {
  // The versions whose `Snapshot::ordinal` is this or higher.
  int64_t floor = std::numeric_limits<int64_t>::max();
  // The files that were written from this time on, since a commit may be about to hold them.
  Millis since = std::numeric_limits<Millis>::max();

  static Protection OfEverything() { return {kEveryVersion, 0}; }
  void Add(const Protection& other);
  bool operator==(const Protection&) const = default;
};

std::string LeaseFolder(const std::string& table_root);
std::string EncodeLease(const Protection& protection, const std::string& process);

struct LeaseSurvey {
  struct Lapsed {
    std::string path;
    Protection protection;
    // Its holder may only be paused, or have a request under way.
    bool may_still_commit = true;
  };

  Protection in_force;
  std::vector<Lapsed> lapsed;
};

// Reads the table's leases, but for those that `skips`. With `may_write`, a lease lapses by the store's clock, which
// takes a file to learn, and otherwise by this machine's.
LeaseSurvey ReadLeases(Runtime& runtime, const std::string& table_root, bool may_write,
                       const std::function<bool(const std::string& path)>& skips = nullptr);

}  // namespace lakebed
