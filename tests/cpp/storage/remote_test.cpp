#include <algorithm>
#include <map>

#include "lakebed/catalog/clients.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/network.hpp"
#include "lakebed/storage/system.hpp"
#include "support/error_matchers.hpp"
#include "support/storage_contract.hpp"

namespace lakebed::test {
namespace {

// tests/test_stores.py starts each store, and runs these with LAKEBED_TEST_FOLDER and the store's variables set.
StoreUnderTest OpenRemoteStore() {
  const std::string folder = FirstVariable({"LAKEBED_TEST_FOLDER"});
  if (folder.empty()) return {};
  const Clients& clients = LoadClients();
  const std::map<std::string_view, Clients::NewStore> stores = {
      {"s3", clients.s3}, {"oss", clients.oss}, {"gs", clients.gcs}, {"hdfs", clients.hdfs}};
  return {stores.at(SchemeOf(folder))([](const std::string&) { return StoreSettings(); }),
          JoinPath(folder, Concat(SystemRandom()))};
}

INSTANTIATE_TEST_SUITE_P(Remote, StorageContract, testing::Values(&OpenRemoteStore));

class RemoteStore : public StorageContract {};
INSTANTIATE_TEST_SUITE_P(Remote, RemoteStore, testing::Values(&OpenRemoteStore));

TEST_P(RemoteStore, WritesAndReadsALargeFileInParts) {
  std::string bytes((17 << 20) + 5, ' ');
  for (size_t index = 0; index < bytes.size(); index += 4093) bytes[index] = static_cast<char>(index / 4093);
  storage().Write(At("large"), bytes);
  std::string read(bytes.size() - 1, ' ');
  storage().ReadAt(At("large"), 1, read);
  EXPECT_TRUE(read == bytes.substr(1));
  EXPECT_THAT([&] { storage().Read(At("large"), 100); }, FailsWith(ErrorKind::kCorrupt, "above the limit"));
}

TEST_P(RemoteStore, ListsAndDeletesMoreThanOnePage) {
  std::vector<std::string> paths(1100);
  const auto write = [&](size_t index) { storage().Replace(paths[index] = At(Concat("a&<b> +%", index)), ""); };
  RunInParallel(paths.size(), write, /*waits=*/true);
  const auto list = [&] {
    std::vector<std::string> listed;
    storage().List(root(), {}, [&](FileInfo file) { listed.push_back(std::move(file.path)); });
    return listed;
  };
  std::ranges::sort(paths);
  EXPECT_EQ(list(), paths);
  storage().Copy(paths.back(), At("copy"));
  storage().Delete(paths);
  EXPECT_THAT(list(), testing::ElementsAre(At("copy")));
}

TEST(WithoutSecrets, HidesWhateverMayBeAPassword) {
  EXPECT_EQ(WithoutSecrets("https://host/api"), "https://host/api");
  EXPECT_EQ(WithoutSecrets("postgresql://me:p/a@ss@host/db?password=x"), "postgresql://host/db");
  EXPECT_EQ(WithoutSecrets("postgresql://host/db?password=p@ss"), "postgresql://...");
}

}  // namespace
}  // namespace lakebed::test
