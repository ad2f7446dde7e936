#include "lakebed/storage/runtime.hpp"

#include <atomic>
#include <duckdb.hpp>
#include <vector>

#include "support/error_matchers.hpp"

namespace lakebed::test {
namespace {

class RealRuntime : public testing::Test {
 protected:
  duckdb::DuckDB database{nullptr};
  Runtime runtime{nullptr, *database.instance};
};

TEST_F(RealRuntime, RunsEachPieceOfNestedWorkOnce) {
  std::vector<std::atomic<int>> runs(400);
  runtime.ParallelFor(20, [&](size_t outer) {
    runtime.ParallelFor(20, [&](size_t inner) { ++runs[outer * 20 + inner]; }, /*waits=*/true);
  });
  for (const std::atomic<int>& count : runs) EXPECT_EQ(count, 1);
}

TEST_F(RealRuntime, RethrowsAFailureOfParallelWork) {
  const auto work = [](size_t index) {
    if (index == 70) throw Error(ErrorKind::kCorrupt, "piece 70");
  };
  EXPECT_THAT([&] { runtime.ParallelFor(100, work, /*waits=*/true); }, FailsWith(ErrorKind::kCorrupt, "piece 70"));
}

TEST_F(RealRuntime, MakesVersion4Uuids) {
  const std::string uuid = runtime.NewUuid();
  EXPECT_THAT(uuid, testing::MatchesRegex("[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"));
  EXPECT_NE(runtime.NewUuid(), uuid);
}

}  // namespace
}  // namespace lakebed::test
