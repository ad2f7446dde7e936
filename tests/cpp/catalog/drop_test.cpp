#include <optional>
#include <random>
#include <tuple>

#include "lakebed/catalog/directory_catalog.hpp"
#include "lakebed/catalog/own_files.hpp"
#include "lakebed/model/error.hpp"
#include "support/temporary_directory.hpp"
#include "table/table_fixture.hpp"

namespace lakebed::test {
namespace {

using Keys = std::optional<std::vector<int64_t>>;

const TableName kName{"default", "t"};
const Keys kOldKeys({1, 2, 3});

// A catalog over a store in memory, in which table `t` has the keys 1, 2 and 3 from three commits.
struct DropWorld {
  DropWorld(std::string table_format, bool is_remote, std::string sql_catalog = "")
      : format(std::move(table_format)), sql_address(std::move(sql_catalog)) {
    store.is_remote = is_remote;
    Create(1);
    Append(2);
    Append(3);
  }

  // As a new process would open it.
  std::unique_ptr<Catalog> Open() {
    const std::string warehouse = "memory://bucket/warehouse";
    return sql_address.empty() ? OpenDirectoryCatalog(runtime, {warehouse})
                               : OpenCatalog(runtime, {sql_address, "c", false, {{"warehouse", warehouse}}});
  }

  void Create(int64_t key, const TableName& name = kName) {
    Writer writer(Open()->Place(name, {format}));
    writer.transaction.SetMetadata(ToyMetadata());
    writer.engine.Insert({{key}});
    writer.Commit();
  }

  void Append(int64_t key, const TablePtr& table = nullptr) {
    Writer writer(table ? table : Open()->FindToUse(kName));
    writer.engine.Insert({{key}});
    writer.Commit();
  }

  Keys KeysOf(const TablePtr& table) {
    const SnapshotPtr head = table ? table->Latest() : nullptr;
    if (!head) return std::nullopt;
    std::vector<int64_t> keys;
    for (const Row& row : ReadRows(store, *head)) keys.push_back(row.key);
    return keys;
  }
  Keys Read(const TableName& name = kName) { return KeysOf(Open()->FindToUse(name)); }

  // Runs the statement in a process that dies at the given storage call, and cuts the power. False if it ended first.
  bool DieAt(int last_call, const std::function<void(Catalog&)>& statement) {
    int calls = 0;
    store.before_call = [&](Call, const std::string&) { return ++calls > last_call ? Fault::kRefused : Fault::kNone; };
    try {
      statement(*Open());
    } catch (const Error&) {
      EXPECT_GT(calls, last_call);
    }
    store.before_call = nullptr;
    store.PowerCut([random = std::mt19937_64(last_call)]() mutable { return random(); });
    return calls > last_call;
  }

  // Runs `other` just before the statement's given storage call. False if the statement ended first.
  bool InterruptAt(int call, const std::function<void()>& other, const std::function<void()>& statement) {
    int calls = 0;
    store.before_call = [&](Call, const std::string&) {
      if (calls++ == call) other();
      return Fault::kNone;
    };
    statement();
    store.before_call = nullptr;
    return calls > call;
  }

  SimulatedRuntime runtime;
  MemoryStorage& store = runtime.memory();
  std::string format;
  std::string sql_address;
};

class DropInWarehouse : public testing::TestWithParam<std::tuple<std::string, bool>> {
 protected:
  static DropWorld NewWorld() { return {std::get<0>(GetParam()), std::get<1>(GetParam())}; }
};

INSTANTIATE_TEST_SUITE_P(, DropInWarehouse, testing::Combine(testing::Values("delta", "iceberg"), testing::Bool()));

TEST_P(DropInWarehouse, ACrashLeavesTheTableWholeOrDropped) {
  for (int call = 0;; ++call) {
    SCOPED_TRACE(call);
    DropWorld world = NewWorld();
    const TablePtr known = world.Open()->Find(kName);
    known->Latest();
    const bool died = world.DieAt(call, [](Catalog& catalog) { catalog.Drop(kName, false); });
    const Keys keys = world.Read();
    ASSERT_EQ(world.KeysOf(known), keys);
    ASSERT_TRUE(died || !keys);
    if (!keys) {
      world.Create(7);
      ASSERT_EQ(world.Read(), Keys(std::vector<int64_t>{7}));
      world.Open()->Drop(kName, true);
      world.Open()->Undrop(kName);
    }
    ASSERT_EQ(world.Read(), kOldKeys);
    world.runtime.now += kUndropWindow + 1;
    world.Open()->PurgeDropped("default");
    world.Append(4);
    ASSERT_EQ(world.Read(), Keys({1, 2, 3, 4}));
    if (!died) break;
  }
}

TEST_P(DropInWarehouse, ACrashInUndropLosesNothing) {
  for (int call = 0;; ++call) {
    SCOPED_TRACE(call);
    DropWorld world = NewWorld();
    world.Open()->Drop(kName, false);
    const bool died = world.DieAt(call, [](Catalog& catalog) { catalog.Undrop(kName); });
    if (!world.Read()) {
      ASSERT_TRUE(died);
      world.Open()->Undrop(kName);
    }
    world.runtime.now += kUndropWindow;
    world.Open()->PurgeDropped("default");
    ASSERT_EQ(world.Read(), kOldKeys);
    if (!died) break;
  }
}

TEST_P(DropInWarehouse, ACrashInPurgeNeverLetsHalfATableComeBack) {
  for (int call = 0;; ++call) {
    SCOPED_TRACE(call);
    DropWorld world = NewWorld();
    const bool died = world.DieAt(call, [](Catalog& catalog) { catalog.Drop(kName, true); });
    try {
      if (!world.Read()) world.Open()->Undrop(kName);
      ASSERT_EQ(world.Read(), kOldKeys);
      ASSERT_TRUE(died);
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), ErrorKind::kNotFound) << error.message();
      world.runtime.now += kUndropWindow;
      world.Open()->PurgeDropped("default");
      for (const std::string& path : world.store.Paths()) EXPECT_FALSE(IsToyFile(world.store, path)) << path;
    }
    if (!died) break;
  }
}

TEST_P(DropInWarehouse, AtEveryStepReadersAndWritersSeeAllOrNothing) {
  for (int call = 0;; ++call) {
    SCOPED_TRACE(call);
    DropWorld world = NewWorld();
    Writer writer(world.Open()->Find(kName));
    writer.engine.Insert({{4}});
    Keys expected = kOldKeys;
    const auto others = [&] {
      EXPECT_THAT(world.Read(), testing::AnyOf(kOldKeys, std::nullopt));
      try {
        writer.Commit();
        expected->push_back(4);
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::kConflict) << error.message();
      }
    };
    const bool interrupted = world.InterruptAt(call, others, [&] { world.Open()->Drop(kName, false); });
    ASSERT_EQ(world.Read(), std::nullopt);
    world.Open()->Undrop(kName);
    ASSERT_EQ(world.Read(), expected);
    if (!interrupted) break;
  }
}

TEST_P(DropInWarehouse, ADropAtAnyStepOfACommitLeavesNoTraceOfTheTable) {
  for (int call = 0;; ++call) {
    SCOPED_TRACE(call);
    DropWorld world = NewWorld();
    Writer alterer(world.Open()->Find(kName));
    alterer.engine.Alter([](TableMetadata& metadata) { metadata.properties["delta.checkpointInterval"] = "1"; });
    alterer.Commit();
    Writer writer(world.Open()->Find(kName));
    writer.engine.Insert({{4}});
    std::optional<ErrorKind> failure;
    const auto commit = [&] {
      try {
        writer.Commit();
      } catch (const Error& error) {
        failure = error.kind();
      }
    };
    if (!world.InterruptAt(call, [&] { world.Open()->Drop(kName, false); }, commit)) break;
    ASSERT_EQ(world.Read(), std::nullopt);
    world.Create(7);
    ASSERT_EQ(world.Read(), Keys(std::vector<int64_t>{7}));
    world.Open()->Drop(kName, true);
    world.Open()->Undrop(kName);
    const Keys with_commit({1, 2, 3, 4});
    // A commit that landed just before the drop cannot know that it did.
    ASSERT_EQ(world.Read(), failure == ErrorKind::kConflict ? kOldKeys : with_commit);
  }
}

TEST_P(DropInWarehouse, FindingAKnownTableCallsNoStorage) {
  DropWorld world = NewWorld();
  const auto catalog = world.Open();
  const TablePtr table = catalog->Find(kName);
  EXPECT_FALSE(world.InterruptAt(0, [] {}, [&] { EXPECT_EQ(catalog->Find(kName), table); }));
}

TEST_P(DropInWarehouse, TellsCleanUpWhichFilesADroppedTableOwns) {
  DropWorld world = NewWorld();
  const TablePtr old = world.Open()->Find(kName);
  const FileSet old_files = old->Latest()->Files({});
  world.Open()->Drop(kName, false);
  world.Create(7);
  const std::set<std::string> owned = FilesOfDroppedTables(world.runtime, old->format->root());
  for (const DataFile& file : old_files) EXPECT_TRUE(owned.contains(file.path));
  EXPECT_FALSE(owned.contains(world.Open()->Find(kName)->Latest()->Files({}).front().path));
}

class DroppedTable : public testing::TestWithParam<std::string> {
 protected:
  TemporaryDirectory directory;
  const bool is_sql = GetParam() == "sqlite";
  DropWorld world{is_sql ? "iceberg" : GetParam(), false, is_sql ? "sqlite:///" + directory.path() + "/c.db" : ""};
  const FileSet files = world.Open()->Find(kName)->Latest()->Files({});
};

INSTANTIATE_TEST_SUITE_P(, DroppedTable, testing::Values("delta", "iceberg", "sqlite"));

TEST_P(DroppedTable, CanBeTakenBackForSevenDays) {
  world.Open()->Drop(kName, false);
  world.runtime.now += kUndropWindow - 1;
  world.Open()->PurgeDropped("default");
  world.Open()->Undrop(kName);
  EXPECT_EQ(world.Read(), kOldKeys);
}

TEST_P(DroppedTable, IsDeletedByTheSchemasNextDropAfterSevenDays) {
  world.Open()->Drop(kName, false);
  world.Create(7);
  world.Create(8, {"default", "other"});
  world.runtime.now += kUndropWindow;
  world.Open()->Drop({"default", "other"}, false);
  for (const DataFile& file : files) EXPECT_FALSE(world.store.Stat(file.path));
  EXPECT_EQ(world.Read(), Keys(std::vector<int64_t>{7}));
  world.Open()->Drop(kName, true);
  EXPECT_THAT([&] { world.Open()->Undrop(kName); }, FailsWith(ErrorKind::kNotFound, "seven days"));
}

TEST_P(DroppedTable, KeepsItsFilesIfItForbidsDeletion) {
  Writer writer(world.Open()->Find(kName));
  writer.engine.Alter([](TableMetadata& metadata) { metadata.properties["gc.enabled"] = "false"; });
  writer.Commit();
  world.Open()->Drop(kName, false);
  world.runtime.now += kUndropWindow;
  world.Open()->PurgeDropped("default");
  for (const DataFile& file : files) EXPECT_TRUE(world.store.Stat(file.path));
}

TEST_P(DroppedTable, KeepsItsFilesIfSomeoneBroughtItBackByHand) {
  const auto backup = world.store.Clone();
  const TablePtr table = world.Open()->Find(kName);
  const std::string metadata = is_sql ? table->registration->Load()->metadata_path : "";
  world.Open()->Drop(kName, false);
  if (is_sql) world.Open()->Adopt(kName, {.location = metadata});
  for (const std::string& path : backup->Paths()) world.store.Replace(path, *backup->Read(path, INT64_MAX));
  world.runtime.now += kUndropWindow;
  world.Open()->PurgeDropped("default");
  EXPECT_EQ(world.Read(), kOldKeys);
}

}  // namespace
}  // namespace lakebed::test
