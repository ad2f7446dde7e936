#include "support/storage_contract.hpp"

#include <atomic>
#include <vector>

#include "lakebed/storage/system.hpp"
#include "support/error_matchers.hpp"

namespace lakebed::test {
namespace {

using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr int64_t kNoLimit = INT64_MAX;

// Relative to `directory`, with a slash after each directory.
std::vector<std::string> ListNames(Storage& storage, const std::string& directory, const ListOptions& options) {
  std::vector<std::string> names;
  storage.List(directory, options, [&](const FileInfo& info) {
    names.push_back(info.path.substr(directory.size() + 1) + (info.is_directory ? "/" : ""));
  });
  return names;
}

}  // namespace

TEST_P(StorageContract, ReadsWhatWasWrittenInParts) {
  const std::string path = At("new/folders/a b%20+é=1");
  const std::string large(6 << 20, 'x');
  const auto file = storage().Create(path);
  file->Append(std::string("a\0b", 3));
  file->Append(large);
  file->Close();
  storage().Sync({&path, 1});

  EXPECT_TRUE(storage().Read(path, kNoLimit) == std::string("a\0b", 3) + large);
  EXPECT_EQ(storage().Stat(path)->size, 3 + large.size());
  std::string part(3, ' ');
  storage().ReadAt(path, 2, part);
  EXPECT_EQ(part, "bxx");
}

TEST_P(StorageContract, TellsAMissingFileFromAnEmptyOne) {
  storage().Write(At("empty"), "");
  EXPECT_EQ(storage().Read(At("empty"), 0), "");
  for (const char* name : {"missing", "missing/file", "empty/file"}) {
    EXPECT_EQ(storage().Read(At(name), kNoLimit), std::nullopt) << name;
    EXPECT_FALSE(storage().Stat(At(name))) << name;
    EXPECT_THAT(ListNames(storage(), At(name), {}), IsEmpty()) << name;
  }
}

TEST_P(StorageContract, NamesAFileThatIsTooLongTooShortOrMissing) {
  storage().Write(At("file"), "12345");
  std::string buffer(3, ' ');
  EXPECT_EQ(storage().Read(At("file"), 5), "12345");
  EXPECT_THAT([&] { storage().Read(At("file"), 4); }, FailsWith(ErrorKind::kCorrupt, At("file")));
  EXPECT_THAT([&] { storage().ReadAt(At("file"), 3, buffer); }, FailsWith(ErrorKind::kCorrupt, At("file")));
  EXPECT_THAT([&] { storage().ReadAt(At("file"), 9, buffer); }, FailsWith(ErrorKind::kCorrupt, At("file")));
  EXPECT_THAT([&] { storage().ReadAt(At("gone"), 0, buffer); }, FailsWith(ErrorKind::kCorrupt, At("gone")));
}

TEST_P(StorageContract, LeavesNothingOfAnAbandonedFile) {
  storage().Create(At("file"))->Append("half");
  EXPECT_THAT(ListNames(storage(), root(), {.recursive = true}), IsEmpty());
}

TEST_P(StorageContract, ListsOneLevelOrAllFiles) {
  for (const char* name : {"t/1", "t/2", "t/3", "t/sub/4", "t/sub/deep/5", "t2/6"}) storage().Write(At(name), "xy");
  EXPECT_THAT(ListNames(storage(), At("t"), {}), UnorderedElementsAre("1", "2", "3", "sub/"));
  EXPECT_THAT(ListNames(storage(), At("t"), {.with_info = false}), UnorderedElementsAre("1", "2", "3", "sub/"));
  EXPECT_THAT(ListNames(storage(), At("t"), {.start_after = "2"}), UnorderedElementsAre("3", "sub/"));
  EXPECT_THAT(ListNames(storage(), At("t"), {.recursive = true}),
              UnorderedElementsAre("1", "2", "3", "sub/4", "sub/deep/5"));
  storage().List(At("t2"), {}, [&](const FileInfo& info) {
    EXPECT_EQ(info.size, 2);
    EXPECT_EQ(info.etag, storage().Stat(At("t2/6"))->etag);
  });
}

TEST_P(StorageContract, LetsExactlyOneOfManyRacersCreateAFile) {
  std::atomic<int> winners = 0;
  const auto race = [&](size_t racer) {
    const Outcome outcome = storage().CreateIfAbsent(At("log/0"), std::to_string(racer));
    if (outcome != Outcome::kPublished) return;
    ++winners;
    EXPECT_EQ(storage().Read(At("log/0"), kNoLimit), std::to_string(racer));
  };
  RunInParallel(16, race, /*waits=*/true);
  EXPECT_EQ(winners, 1);
  EXPECT_EQ(storage().CreateIfAbsent(At("log/0"), "late"), Outcome::kLost);
  EXPECT_THAT(ListNames(storage(), At("log"), {}), UnorderedElementsAre("0"));
}

TEST_P(StorageContract, GivesALaterFileAtAPathAnotherEtag) {
  const std::string path = At("file");
  storage().CreateIfAbsent(path, "a");
  const std::string first = storage().Stat(path)->etag;
  EXPECT_EQ(storage().Stat(path)->etag, first);
  storage().Delete({&path, 1});
  storage().CreateIfAbsent(path, "b");
  EXPECT_NE(storage().Stat(path)->etag, first);
}

TEST_P(StorageContract, ReplacesAndCopiesWholeFiles) {
  storage().Replace(At("log/hint"), "first and long");
  storage().Replace(At("log/hint"), "second");
  storage().Copy(At("log/hint"), At("other/copy"));
  storage().Replace(At("log/hint"), "third");
  EXPECT_EQ(storage().Read(At("other/copy"), kNoLimit), "second");
  storage().Copy(At("log/hint"), At("other/copy"));
  EXPECT_EQ(storage().Read(At("other/copy"), kNoLimit), "third");
  EXPECT_THAT(ListNames(storage(), root(), {.recursive = true}), UnorderedElementsAre("log/hint", "other/copy"));
}

TEST_P(StorageContract, DeletesManyFilesAndIgnoresMissingOnes) {
  std::vector<std::string> paths(300);
  const auto write = [&](size_t index) { storage().Write(paths[index] = At(std::to_string(index)), "x"); };
  RunInParallel(paths.size(), write, /*waits=*/true);
  storage().Write(At("kept"), "x");
  paths.push_back(At("missing"));
  EXPECT_THAT(storage().Delete(paths), testing::AnyOf(300, 301));
  EXPECT_THAT(ListNames(storage(), root(), {}), UnorderedElementsAre("kept"));
}

}  // namespace lakebed::test
