#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string>

#include "lakebed/storage/path.hpp"
#include "lakebed/storage/storage.hpp"

namespace lakebed::test {

struct StoreUnderTest {
  // Null skips the tests, as for a server that is not running.
  std::shared_ptr<Storage> storage;
  // An empty folder in it.
  std::string root;
  // Lives as long as the test.
  std::shared_ptr<void> resources;
};

// What every store must do. Run it on one with
//   INSTANTIATE_TEST_SUITE_P(Name, StorageContract, testing::Values(&FunctionThatOpensIt));
class StorageContract : public testing::TestWithParam<StoreUnderTest (*)()> {
 protected:
  void SetUp() override {
    store_ = GetParam()();
    if (!store_.storage) GTEST_SKIP() << "The store is not available";
  }

  Storage& storage() const { return *store_.storage; }
  const std::string& root() const { return store_.root; }
  std::string At(std::string_view name) const { return JoinPath(root(), name); }

 private:
  StoreUnderTest store_;
};

}  // namespace lakebed::test
