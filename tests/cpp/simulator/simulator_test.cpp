#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "simulator/schedule.hpp"

namespace lakebed::test {
namespace {

constexpr uint64_t kDefaultSchedules = 300;
constexpr uint64_t kSchedulesForRareRaces = 20000;

uint64_t NumberFromEnvironment(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

class Simulator : public testing::TestWithParam<std::string> {};

TEST_P(Simulator, FindsNoLostDoubledOrHalfAppliedCommit) {
  const uint64_t first = NumberFromEnvironment("LAKEBED_SEED", 0);
  const uint64_t count = NumberFromEnvironment("LAKEBED_SCHEDULES", kDefaultSchedules);
  Tally tally;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    const Verdict verdict = RunSchedule(GetParam(), seed, tally, /*verbose=*/count == 1);
    ASSERT_TRUE(verdict.violation.empty())
        << verdict.trace << verdict.violation << "\nTo replay it with every call shown: LAKEBED_SEED=" << seed
        << " LAKEBED_SCHEDULES=1";
  }
  if (count < kDefaultSchedules) return;
  for (const char* event : {"committed", "committed on a newer version", "changed nothing", "conflicted", "unknown",
                            "killed", "lost power", "landed late", "publish with fault: sent twice",
                            "clean-up committed", "deleted files beside a lease", "writer lost its lease"}) {
    EXPECT_GT(tally[event], 0) << event;
  }
  // An expired Iceberg snapshot leaves the metadata at once, so only one schedule in thousands fits into the gap.
  if (GetParam() == "delta" || count >= kSchedulesForRareRaces) {
    for (const char* event : {"reader came too late", "restore came too late"}) EXPECT_GT(tally[event], 0) << event;
  }
  if (count == kDefaultSchedules) return;
  for (const auto& [event, times] : tally) std::cout << event << ": " << times << "\n";
}

TEST_P(Simulator, ReplaysASeedCallForCall) {
  Tally tally;
  for (uint64_t seed = 0; seed < 10; ++seed) {
    EXPECT_EQ(RunSchedule(GetParam(), seed, tally, /*verbose=*/true).trace,
              RunSchedule(GetParam(), seed, tally, /*verbose=*/true).trace);
  }
}

INSTANTIATE_TEST_SUITE_P(, Simulator, testing::Values("delta", "iceberg"), [](const auto& info) { return info.param; });

}  // namespace
}  // namespace lakebed::test
