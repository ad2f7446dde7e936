#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <thread>

#include "lakebed/storage/descriptor.hpp"
#include "lakebed/storage/local.hpp"
#include "lakebed/storage/router.hpp"
#include "lakebed/storage/system.hpp"
#include "support/error_matchers.hpp"
#include "support/memory_storage.hpp"
#include "support/storage_contract.hpp"
#include "support/temporary_directory.hpp"

namespace lakebed::test {
namespace {

StoreUnderTest OpenLocalStore() {
  const auto directory = std::make_shared<TemporaryDirectory>();
  return {std::make_shared<StorageRouter>(), directory->path(), directory};
}

StoreUnderTest OpenMemoryStore() {
  const auto router = std::make_shared<StorageRouter>();
  router->Mount("memory", std::make_shared<MemoryStorage>());
  return {router, "memory://bucket/root"};
}

INSTANTIATE_TEST_SUITE_P(Local, StorageContract, testing::Values(&OpenLocalStore));
INSTANTIATE_TEST_SUITE_P(Memory, StorageContract, testing::Values(&OpenMemoryStore));

TEST(StorageRouter, NamesASchemeThatItDoesNotServe) {
  StorageRouter router;
  EXPECT_TRUE(router.Serves("relative/path"));
  EXPECT_TRUE(router.Serves("file:///a"));
  EXPECT_FALSE(router.Serves("gs://bucket/a"));
  EXPECT_THAT([&] { router.Stat("gs://bucket/a"); }, FailsWith(ErrorKind::kUnsupported, "no store for gs://"));
  EXPECT_THAT([&] { router.Stat(std::string("/a\0b", 4)); }, FailsWith(ErrorKind::kInvalidInput, "NUL"));
}

TEST(MemoryStorage, APowerCutKeepsOnlyWhatWasSyncedForCertain) {
  MemoryStorage storage;
  const std::string synced = "memory://b/synced";
  storage.Write(synced, "a");
  storage.Write("memory://b/unsynced", "b");
  storage.Sync({&synced, 1});
  storage.CreateIfAbsent("memory://b/published", "c");
  storage.PowerCut([] { return 2; });
  EXPECT_THAT(storage.Paths(), testing::UnorderedElementsAre(synced, "memory://b/published"));
}

class LocalStore : public testing::Test {
 protected:
  TemporaryDirectory directory;
  const std::string root = directory.path();
  std::shared_ptr<Storage> storage = NewLocalStorage();
};

TEST_F(LocalStore, DoesNotFollowALinkOutOfTheFolderThatItLists) {
  storage->Write(root + "/outside/file", "x");
  storage->Write(root + "/table/file", "x");
  std::filesystem::create_directory_symlink(root + "/outside", root + "/table/link");
  std::vector<std::string> paths;
  storage->List(root + "/table", {.recursive = true}, [&](const FileInfo& info) { paths.push_back(info.path); });
  EXPECT_THAT(paths, testing::ElementsAre(root + "/table/file"));
}

TEST_F(LocalStore, RefusesToReadAPipe) {
  ASSERT_EQ(mkfifo((root + "/pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { storage->Read(root + "/pipe", 10); }, FailsWith(ErrorKind::kCorrupt, "not a regular file"));
}

TEST_F(LocalStore, GivesTheTurnToOneWriterAtATime) {
  std::atomic<int> inside = 0;
  const auto write = [&](size_t) {
    const auto turn = storage->TakeTurn(root);
    EXPECT_EQ(++inside, 1);
    std::this_thread::yield();
    --inside;
  };
  RunInParallel(200, write, /*waits=*/true);
}

TEST_F(LocalStore, GivesNoTurnAtAFolderThatItCannotLock) { EXPECT_EQ(storage->TakeTurn(root + "/missing"), nullptr); }

TEST_F(LocalStore, ServesAWaitingWriterBeforeTheOneThatJustHadItsTurn) {
  auto turn = storage->TakeTurn(root);
  std::atomic<bool> was_served = false;
  const std::jthread waiter([&] {
    const auto own = storage->TakeTurn(root);
    was_served = true;
  });
  const auto is_gate_free = [&] {
    const Descriptor gate(JoinPath(root, kOwnFolder), O_RDONLY);
    return !gate || flock(gate.number(), LOCK_EX | LOCK_NB) == 0;
  };
  while (is_gate_free()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  turn.reset();
  turn = storage->TakeTurn(root);
  EXPECT_TRUE(was_served);
  turn.reset();
}

TEST_F(LocalStore, StopsWaitingForAWriterThatIsStuck) {
  auto stuck = storage->TakeTurn(root);
  const auto impatient = NewLocalStorage(std::chrono::milliseconds(5));
  EXPECT_EQ(impatient->TakeTurn(root), nullptr);
  EXPECT_EQ(impatient->TakeTurn(root), nullptr);
  stuck.reset();
  EXPECT_NE(storage->TakeTurn(root), nullptr);
}

}  // namespace
}  // namespace lakebed::test
