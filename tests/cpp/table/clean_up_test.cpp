// The races between a clean-up and everybody else, each at every storage call at which it can happen.

#include <gmock/gmock.h>

#include <functional>
#include <optional>

#include "lakebed/model/error.hpp"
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

}  // namespace
}  // namespace lakebed::test
