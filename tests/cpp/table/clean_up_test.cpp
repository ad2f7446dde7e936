// The races between a clean-up and everybody else, each at every storage call at which it can happen.

#include <gmock/gmock.h>

#include <functional>
#include <optional>
#include <utility>

#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"
#include "lakebed/table/lease_record.hpp"
#include "table/table_fixture.hpp"

namespace lakebed::test {
namespace {

using testing::ElementsAre;

class CleanUp : public TableFixture {
 protected:
  // A table that retains nothing, whose key 4 has replaced the keys 1 to 3 of the version `old_`.
  void StartOver() {
    store.before_call = nullptr;
    root += '-';
    TableFixture::SetUp();
    old_ = *Open()->Latest()->version();
    Alter([&](TableMetadata& metadata) {
      if (GetParam() == "delta") {
        metadata.properties["delta.deletedFileRetentionDuration"] = "interval 0 hours";
      } else {
        metadata.properties["history.expire.max-snapshot-age-ms"] = "0";
      }
    });
    Commit([](ToyEngine& engine) { engine.Overwrite({{4}}); });
  }

  void ForgetLogAtOnce() {
    Alter([&](TableMetadata& metadata) {
      if (GetParam() == "delta") {
        metadata.properties.insert(
            {{"delta.logRetentionDuration", "interval 0 hours"}, {"delta.checkpointInterval", "1"}});
      } else {
        metadata.properties["write.metadata.previous-versions-max"] = "1";
      }
    });
  }

  void Vacuum() { Begin().engine.Vacuum(0); }
  void Pause() { runtime.now += 10 * kLeaseTerm; }

  // Runs `work` once for each of its storage calls, with `interruption` just before that call, and then `check`.
  void InterruptEverywhere(const std::function<void()>& work, const std::function<void()>& interruption,
                           const std::function<void()>& check) {
    for (int chosen = 0; !HasFailure(); ++chosen) {
      SCOPED_TRACE(Concat("interrupted at call ", chosen));
      StartOver();
      int calls = 0;
      store.before_call = [&](Call, const std::string&) {
        if (calls++ == chosen) interruption();
        return Fault::kNone;
      };
      work();
      store.before_call = nullptr;
      if (calls <= chosen) return;
      check();
    }
  }

  // False if it was refused with one of the errors that a clean-up may cause.
  static bool Succeeds(const std::function<void()>& work) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      EXPECT_THAT(error.kind(), testing::AnyOf(ErrorKind::kConflict, ErrorKind::kVersionNotFound)) << error.message();
      return false;
    }
  }

  bool Restore() {
    return Succeeds(
        [&] { Commit([&](ToyEngine& engine) { engine.transaction().Restore(Open()->format->AtVersion(old_)); }); });
  }

  Version old_ = 0;
};

TEST_P(CleanUp, NeverTakesTheHeadFromAReader) {
  Rows seen;
  const auto replace_and_vacuum = [&] {
    Commit([](ToyEngine& engine) { engine.Overwrite({{5}}); });
    Vacuum();
  };
  InterruptEverywhere([&] { seen = Begin().engine.Select(); }, replace_and_vacuum, [&] { EXPECT_EQ(seen.size(), 1); });
}

TEST_P(CleanUp, SparesAVersionThatIsLeasedWhileItRunsOrTurnsTheReaderAway) {
  std::optional<Writer> reader;
  std::optional<SnapshotPtr> held;
  int spared = 0;
  const auto lease = [&] {
    held.reset();
    reader.emplace(Open());
    if (Succeeds([&] { reader->engine.SelectVersion(old_); })) held = Open()->format->AtVersion(old_);
  };
  InterruptEverywhere([&] { Vacuum(); }, lease,
                      [&] {
                        if (held) spared += std::ssize(ReadRows(store, **held));
                        reader.reset();
                      });
  EXPECT_GT(spared, 0);
}

TEST_P(CleanUp, SparesFilesThatAreNotCommittedYet) {
  InterruptEverywhere([&] { Append(5); }, [&] { Vacuum(); }, [&] { EXPECT_THAT(Keys(), ElementsAre(4, 5)); });
  InterruptEverywhere([&] { Vacuum(); }, [&] { Append(5); }, [&] { EXPECT_THAT(Keys(), ElementsAre(4, 5)); });
}

TEST_P(CleanUp, KeepsAWriterWhoseLeaseHasLapsedFromCommitting) {
  bool landed = false;
  int refused = 0;
  const auto append = [&] {
    try {
      Append(5);
      landed = true;
    } catch (const Error&) {
      landed = false;
      ++refused;
    }
  };
  InterruptEverywhere(append, [&] { Pause(), Vacuum(); }, [&] { EXPECT_EQ(Keys().size(), landed ? 2 : 1); });
  EXPECT_GT(refused, 0);
}

TEST_P(CleanUp, AndARestoreNeverBothSucceed) {
  bool restored = false;
  const auto restore = [&] { restored = Restore(); };
  const auto check = [&] { EXPECT_EQ(Keys().size(), restored ? 3 : 1); };
  InterruptEverywhere([&] { Vacuum(); }, restore, check);
  InterruptEverywhere(restore, [&] { Vacuum(); }, check);
}

TEST_P(CleanUp, SparesTheFilesOfACommitThatMayStillLand) {
  for (const bool is_long_after : {false, true}) {
    StartOver();
    Vacuum();  // So that the next has no expiry to commit.
    store.before_call = [](Call call, const std::string&) {
      return call == Call::kPublish ? Fault::kLate : Fault::kNone;
    };
    EXPECT_THROW(Append(5), Error);
    store.before_call = nullptr;
    if (is_long_after) Pause();
    Vacuum();
    while (store.DeliverLate()) {
    }
    EXPECT_EQ(Keys().size(), is_long_after ? 1 : 2);
  }
}

TEST_P(CleanUp, LetsNoStalledWriterTakeAFreedVersionForItsOwn) {
  StartOver();
  ForgetLogAtOnce();
  AtNext(Call::kPublish, [&] {
    Pause();
    for (const int64_t key : {6, 7, 8}) Append(key), Vacuum();
    return Fault::kNone;
  });
  EXPECT_THROW(Append(5), Error);
  EXPECT_THAT(Keys(), ElementsAre(4, 6, 7, 8));
}

TEST_P(CleanUp, LetsNoStalledCreatorTakeTheFreedFirstVersion) {
  root += '-';
  Writer creator = Begin();
  creator.transaction.SetMetadata(ToyMetadata());
  creator.engine.Insert({{5}});
  AtNext(Call::kPublish, [&] {
    TableFixture::SetUp();
    ForgetLogAtOnce();
    for (const int64_t key : {6, 7}) Append(key), Vacuum();
    return Fault::kNone;
  });
  EXPECT_FALSE(Succeeds([&] { creator.Commit(); }));
  EXPECT_THAT(Keys(), ElementsAre(1, 2, 3, 6, 7));
  EXPECT_FALSE(store.Stat(
      root + (GetParam() == "delta" ? "/_delta_log/00000000000000000000.json" : "/metadata/v1.metadata.json")));
}

TEST_P(CleanUp, NeverMakesACommitThatWasSeenToLandPassForLost) {
  StartOver();
  ForgetLogAtOnce();
  // The store says that we lost. We find our commit, fail to sync it, and find no trace of it the next time.
  bool took_the_evidence = false;
  const auto take_the_evidence = [&] {
    Pause();
    for (const int64_t key : {6, 7, 8}) Append(key), Vacuum();
    took_the_evidence = true;
    return Fault::kRefused;
  };
  bool is_published = false;
  store.before_call = [&, is_due = true](Call call, const std::string&) mutable {
    if (call == Call::kPublish && !std::exchange(is_published, true)) return Fault::kSentTwice;
    return call == Call::kSync && is_published && std::exchange(is_due, false) ? take_the_evidence() : Fault::kNone;
  };
  EXPECT_THAT([&] { Append(5); }, FailsWith(ErrorKind::kCommitUnknown));
  EXPECT_TRUE(took_the_evidence);
  EXPECT_THAT(Keys(), ElementsAre(4, 5, 6, 7, 8));
}

// A hint that comes back with its file, but without that file's successor, would hide every later commit.
TEST_P(CleanUp, HidesNoCommitWhicheverOfItsDeletionsAPowerCutUndoes) {
  // `undone` has a bit for each change that is not durable.
  for (uint64_t undone = 0, changes = 0; undone >> changes == 0 && !HasFailure(); ++undone) {
    SCOPED_TRACE(undone);
    StartOver();
    ForgetLogAtOnce();
    store.Sync(store.Paths());
    // These writers leave the hint and their share of the deletions to the next.
    store.before_call = [&](Call call, const std::string& path) {
      const bool tidies = call == Call::kDelete || call == Call::kReplace;
      return tidies && !IsInside(path, LeaseFolder(root)) ? Fault::kRefused : Fault::kNone;
    };
    Append(5);
    Append(6);
    store.before_call = nullptr;
    Append(7);
    store.SyncDirectory(LeaseFolder(root));
    changes = 0;
    store.PowerCut([&] { return (undone >> changes++) % 2 * 2; });
    EXPECT_THAT(Keys(), ElementsAre(4, 5, 6, 7));
  }
}

TEST_P(CleanUp, RespectsALeaseForAsLongAsItIsRenewed) {
  StartOver();
  Writer reader = Begin();
  Commit([](ToyEngine& engine) { engine.Overwrite({{5}}); });
  for (int minute = 0; minute < 180; ++minute) {
    runtime.now += 60 * 1000;
    runtime.DoChores();
  }
  Vacuum();
  EXPECT_EQ(reader.engine.Select().size(), 1);
  Pause();
  Vacuum();
  EXPECT_THROW(reader.engine.Select(), Error);
}

LAKEBED_ON_BOTH_FORMATS(CleanUp);

using LogCleanUp = TableFixture;
INSTANTIATE_TEST_SUITE_P(, LogCleanUp, testing::Values("delta"));

TEST_P(LogCleanUp, MakesAnotherEnginesCheckpointDurableBeforeItCutsTheLogThere) {
  Alter([](TableMetadata& metadata) { metadata.properties["delta.checkpointInterval"] = "1"; });
  const std::string checkpoint = root + "/_delta_log/00000000000000000001.checkpoint.parquet";
  const std::string bytes = store.Read(checkpoint, INT64_MAX).value();
  store.Delete({&checkpoint, 1});
  store.SyncDirectory(root + "/_delta_log");
  store.Replace(checkpoint, bytes);

  runtime.now += Millis{40} * 24 * 3600 * 1000;
  Begin().engine.Vacuum(0);
  store.SyncDirectory(root + "/_delta_log");
  store.PowerCut([] { return 2; });
  EXPECT_FALSE(store.Stat(root + "/_delta_log/00000000000000000000.json"));
  EXPECT_THAT(Keys(), ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace lakebed::test
