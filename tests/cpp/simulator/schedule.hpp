#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace lakebed::test {

// How often each thing happened, to show that the schedules reach the rare ones.
using Tally = std::map<std::string, int64_t>;

struct Verdict {
  // Empty when all went well.
  std::string violation;
  // Every statement, fault and outcome in order, and with `verbose` every storage call.
  std::string trace;
};

// Runs a few processes against one table of the format, switching between them at storage calls and injecting faults,
// all as the seed decides.
Verdict RunSchedule(const std::string& format, uint64_t seed, Tally& tally, bool verbose = false);

}  // namespace lakebed::test
