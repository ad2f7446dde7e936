#include "table/table_fixture.hpp"

namespace lakebed::test {
namespace {

using testing::ElementsAre;

using TransactionView = TableFixture;
LAKEBED_ON_BOTH_FORMATS(TransactionView);

TEST_P(TransactionView, DoesNotChangeOnceItIsTaken) {
  Writer writer = Begin();
  writer.engine.Insert({{4}, {5}});
  const ViewPtr earlier = writer.transaction.view();
  writer.engine.Delete({3, 4});
  EXPECT_EQ(ReadRows(store, *earlier), (Rows{{1}, {2}, {3}, {4}, {5}}));
  EXPECT_EQ(earlier->Totals().rows, 5);
  EXPECT_EQ(writer.engine.Select(), (Rows{{1}, {2}, {5}}));
  EXPECT_EQ(writer.transaction.view()->Totals().rows, 3);
  writer.Commit();
  EXPECT_THAT(Keys(), ElementsAre(1, 2, 5));
}

TEST_P(TransactionView, DropsAFileWhoseRowsAreAllDeleted) {
  Commit([](ToyEngine& engine) { engine.Delete({1, 1}); });
  Commit([](ToyEngine& engine) {
    engine.Delete({2, 2});
    engine.Delete({3, 3});
  });
  EXPECT_EQ(Open()->Latest()->Totals().files, 0);
}

TEST_P(TransactionView, CommitsNothingAndLeavesNothingWhenItsChangesCancelOut) {
  const auto paths = store.Paths();
  const CommitResult result = Commit([](ToyEngine& engine) {
    engine.Insert({{4}});
    engine.Delete({4, 4});
  });
  EXPECT_FALSE(result.committed);
  EXPECT_EQ(store.Paths(), paths);
}

TEST_P(TransactionView, JoinsItsStatementsIntoOneHistoryEntry) {
  Writer writer = Begin();
  writer.engine.Insert({{4}});
  writer.transaction.RecordOperation({"DELETE", {{"predicate", "a"}}, {{"numDeletedRows", 2}}});
  writer.transaction.RecordOperation({"DELETE", {{"predicate", "b"}}, {{"numDeletedRows", 3}}});
  writer.Commit("WRITE", "analyst");
  const TablePtr table = Open();
  const Operation joined = table->format->CommitsBetween(nullptr, *table->Latest())->back().operation;
  EXPECT_EQ(joined.name, "TRANSACTION");
  EXPECT_EQ(joined.user, "analyst");
  EXPECT_EQ(joined.parameters.at("operations"), "DELETE; WRITE");
  EXPECT_EQ(joined.parameters.at("predicate"), "a; b");
  EXPECT_EQ(joined.metrics.at("numDeletedRows"), 5);
}

TEST_P(TransactionView, RefusesToRestoreAVersionThatLacksADataOrDeleteFile) {
  const auto before = store.Paths();
  const Version target = *Commit([](ToyEngine& engine) { engine.Delete({1, 1}); }).version;
  std::vector<std::string> needed = {Open()->Latest()->Files(FileFilter()).front().path};
  for (const std::string& path : store.Paths()) {
    const bool is_log = path.find("/_delta_log/") != std::string::npos || path.find("/metadata/") != std::string::npos;
    if (!is_log && std::ranges::count(before, path) == 0) needed.push_back(path);
  }
  ASSERT_EQ(needed.size(), 2);
  Commit([](ToyEngine& engine) { engine.Overwrite({{9}}); });

  for (const std::string& path : needed) {
    Writer writer = Begin();
    const SnapshotPtr old = writer.transaction.table().format->AtVersion(target);
    EXPECT_EQ(ReadRows(store, *old), (Rows{{2}, {3}}));  // What it has cached must not hide the loss.
    const std::string bytes = *store.Read(path, INT64_MAX);
    store.Delete({&path, 1});
    const auto restore = [&] {
      writer.transaction.Restore(old);
      writer.Commit("RESTORE");
    };
    EXPECT_THAT(restore, FailsWith(ErrorKind::kVersionNotFound, path));
    store.Write(path, bytes);
  }
}

}  // namespace
}  // namespace lakebed::test
