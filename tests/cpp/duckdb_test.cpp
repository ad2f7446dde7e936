#include <gtest/gtest.h>

#include <duckdb.hpp>

namespace lakebed {
namespace {

// Fails when DuckDB_ROOT names a build that lacks an extension which Lakebed counts on.
TEST(LinkedDuckDB, HasParquetJsonAndIcuBuiltIn) {
  duckdb::DuckDB database(nullptr);
  for (const char* extension : {"parquet", "json", "icu"}) {
    EXPECT_TRUE(database.ExtensionIsLoaded(extension)) << extension;
  }
}

}  // namespace
}  // namespace lakebed
