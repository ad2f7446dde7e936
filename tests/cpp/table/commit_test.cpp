#include "lakebed/storage/path.hpp"
#include "lakebed/table/lease_record.hpp"
#include "table/table_fixture.hpp"

namespace lakebed::test {
namespace {

using testing::ElementsAre;

using CommitLoop = TableFixture;
LAKEBED_ON_BOTH_FORMATS(CommitLoop);

TEST_P(CommitLoop, LandsOnceAndDeletesNothingWhateverBecomesOfTheRequest) {
  std::vector<int64_t> expected = Keys();
  for (const Fault fault :
       {Fault::kReplyLost, Fault::kRequestLost, Fault::kLate, Fault::kSentTwice, Fault::kNotSynced}) {
    int deletes = 0;
    store.before_call = [&, is_due = true](Call call, const std::string& path) mutable {
      deletes += call == Call::kDelete && !IsInside(path, LeaseFolder(root)) ? 1 : 0;
      return call == Call::kPublish && std::exchange(is_due, false) ? fault : Fault::kNone;
    };
    expected.push_back(expected.back() + 1);
    Append(expected.back());
    store.DeliverLate();
    store.PowerCut([] { return 2; });
    EXPECT_EQ(Keys(), expected);
    EXPECT_EQ(deletes, 0);
  }
}

TEST_P(CommitLoop, KeepsTheFilesOfACommitThatMayYetLand) {
  store.before_call = [](Call call, const std::string&) {
    return call == Call::kPublish ? Fault::kLate : Fault::kNone;
  };
  EXPECT_THAT([&] { Append(4); }, FailsWith(ErrorKind::kCommitUnknown, "DESCRIBE HISTORY"));
  EXPECT_THAT(Keys(), ElementsAre(1, 2, 3));
  while (store.DeliverLate()) {
  }
  EXPECT_THAT(Keys(), ElementsAre(1, 2, 3, 4));
}

TEST_P(CommitLoop, LeavesNoFileBehindWhenTheStoreRefuses) {
  const auto paths = store.Paths();
  AtNext(Call::kPublish, [] { return Fault::kRefused; });
  EXPECT_THAT([&] { Commit([](ToyEngine& engine) { engine.Change({1, 1}, [](Row) { return Row{7}; }); }); },
              FailsWith(ErrorKind::kStorage));
  EXPECT_EQ(store.Paths(), paths);
}

TEST_P(CommitLoop, TriesAgainUntilItWinsUnlessTheTableSetsALimit) {
  int rivals = 0;
  bool is_rival = false;
  store.before_call = [&](Call call, const std::string&) {
    if (call == Call::kPublish && rivals > 0 && !std::exchange(is_rival, true)) {
      Append(100 + rivals--);
      is_rival = false;
    }
    return Fault::kNone;
  };
  rivals = 30;
  Append(4);
  EXPECT_EQ(Keys().size(), 34);

  Alter([](TableMetadata& metadata) {
    metadata.properties["commit.retry.num-retries"] = "2";
    metadata.properties["commit.retry.min-wait-ms"] = "1000";
  });
  const Millis start = runtime.now;
  rivals = 2;
  Append(5);
  EXPECT_GE(runtime.now - start, 2000);
  rivals = 3;
  EXPECT_THAT([&] { Append(6); }, FailsWith(ErrorKind::kConflict, "commit.retry.num-retries"));
  EXPECT_THAT(Keys(), testing::Not(testing::Contains(6)));
}

TEST_P(CommitLoop, NeverCommitsIntoTheHoleThatACleanUpLeft) {
  Alter([](TableMetadata& metadata) {
    metadata.properties["delta.checkpointInterval"] = "2";
    metadata.properties["write.metadata.previous-versions-max"] = "1";
  });
  // Iceberg deletes its old metadata files by itself.
  const auto advance_and_clean = [&] {
    for (int commit = 0; commit < 4; ++commit) Append(10);
    std::vector<std::string> log;
    store.List(root + "/_delta_log", {}, [&](const FileInfo& file) { log.push_back(file.path); });
    std::string newest;
    for (const std::string& path : log) newest = path.ends_with(".parquet") ? std::max(newest, path) : newest;
    std::erase_if(log, [&](const std::string& path) { return path >= newest; });
    store.Delete(log);
    return Fault::kNone;
  };
  for (const bool is_remote : {false, true}) {
    store.is_remote = is_remote;
    Writer idle = Begin();
    idle.engine.Insert({{4}});
    advance_and_clean();
    idle.Commit();

    Writer stalled = Begin();
    stalled.engine.Insert({{5}});
    AtNext(Call::kPublish, advance_and_clean);
    bool is_acknowledged = false;
    try {
      is_acknowledged = stalled.Commit().committed;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kCommitUnknown) << error.message();
    }
    EXPECT_EQ(std::ranges::count(Keys(), 4), 1);
    EXPECT_EQ(std::ranges::count(Keys(), 5), is_acknowledged ? 1 : 0);
    Commit([](ToyEngine& engine) { engine.Delete({4, 5}); });
  }
}

TEST_P(CommitLoop, NeverCommitsIntoAnotherTableAtTheSamePath) {
  const auto drop_and_create = [&] {
    store.Delete(store.Paths());
    SetUp();
    return Fault::kNone;
  };
  for (const bool is_remote : {false, true}) {
    store.is_remote = is_remote;
    for (const Call moment : {Call::kCreate, Call::kPublish}) {
      Writer writer = Begin();
      AtNext(moment, drop_and_create);
      writer.engine.Insert({{4}});
      EXPECT_THROW(writer.Commit(), Error);
      EXPECT_THAT(Keys(), ElementsAre(1, 2, 3));
    }
  }
}

}  // namespace
}  // namespace lakebed::test
