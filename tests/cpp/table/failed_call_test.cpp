#include <gmock/gmock.h>

#include <atomic>
#include <duckdb.hpp>
#include <memory>
#include <string>
#include <tuple>

#include "lakebed/model/error.hpp"
#include "lakebed/sql/catalog/open_table.hpp"
#include "lakebed/sql/extension.hpp"
#include "lakebed/storage/router.hpp"
#include "support/memory_storage.hpp"

namespace lakebed::test {
namespace {

struct Case {
  const char* name;
  // `{format}` is the table's format, and `{version}` the one that the DELETE of `kSetUp` made.
  const char* statement;
  const char* preparation = "";
};

constexpr const char* kSetUp = R"(
    CREATE TABLE t USING {format} PARTITIONED BY (p) AS SELECT range AS id, range % 2 AS p, 0 AS n FROM range(12);
    DELETE FROM t WHERE id = 0;
    INSERT INTO t VALUES (12, 0, 0))";
constexpr const char* kCopyOnWrite = R"(
    ALTER TABLE t SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'false', 'write.update.mode' = 'copy-on-write'))";
constexpr const char* kEagerUpkeep = R"(
    ALTER TABLE t SET TBLPROPERTIES ('delta.checkpointInterval' = '1', 'write.metadata.previous-versions-max' = '1',
                                     'commit.manifest.min-count-to-merge' = '2'))";

const Case kCases[] = {
    {"Create", "CREATE TABLE u USING {format} AS SELECT 1 AS id"},
    {"Replace", "CREATE OR REPLACE TABLE t AS SELECT 'a' AS letter"},
    {"Insert", "INSERT INTO t VALUES (20, 0, 0), (21, 1, 0)"},
    {"InsertWithUpkeep", "INSERT INTO t VALUES (20, 0, 0)", kEagerUpkeep},
    {"Overwrite", "INSERT OVERWRITE t VALUES (20, 0, 0)"},
    {"Delete", "DELETE FROM t WHERE id IN (2, 3)"},
    {"Update", "UPDATE t SET n = 1 WHERE id = 2"},
    {"UpdateByRewriting", "UPDATE t SET n = 1 WHERE id = 2", kCopyOnWrite},
    {"Merge", R"(MERGE INTO t USING (VALUES (3), (21)) s(id) ON t.id = s.id
                 WHEN MATCHED THEN UPDATE SET n = 1 WHEN NOT MATCHED THEN INSERT VALUES (s.id, 1, 0))"},
    {"Truncate", "TRUNCATE t"},
    {"Alter", "ALTER TABLE t ADD COLUMN c INT"},
    {"Transaction", "BEGIN; INSERT INTO t VALUES (20, 0, 0); DELETE FROM t WHERE id = 3; COMMIT"},
    {"Restore", "RESTORE TABLE t TO VERSION AS OF {version}", "DELETE FROM t WHERE p = 0"},
    {"Undo", "UNDO TABLE t VERSION {version}"},
    {"Optimize", "OPTIMIZE t"},
    {"Drop", "DROP TABLE t"},
    {"Undrop", "UNDROP TABLE t", "DROP TABLE t"},
};

enum class Failure : uint8_t {
  kRefusal,    // That call fails.
  kLostReply,  // It takes effect, and then fails.
  kPowerCut,   // It and all later calls fail, and unsynced data is lost.
};

class FailedCall : public testing::TestWithParam<std::tuple<std::string, Case>> {
 protected:
  static duckdb::Connection Connect() {
    lakebed_register();
    duckdb::DBConfig config;
    config.options.maximum_threads = 1;
    duckdb::DuckDB database(nullptr, &config);
    return duckdb::Connection(database);
  }

  // Attaches the store anew, so that nothing of it is cached.
  void Attach(const std::shared_ptr<MemoryStorage>& store) {
    dynamic_cast<StorageRouter&>(sql::GetRuntime(*connection_.context).storage()).Mount("s3", store);
    Query("USE memory; DETACH DATABASE IF EXISTS lake; ATTACH 's3://bucket/lake' AS lake (TYPE lakebed); USE lake");
  }

  // The last result.
  duckdb::unique_ptr<duckdb::QueryResult> Run(std::string text) {
    text = duckdb::StringUtil::Replace(text, "{format}", std::get<0>(GetParam()));
    duckdb::unique_ptr<duckdb::QueryResult> result;
    for (const std::string& statement :
         duckdb::StringUtil::Split(duckdb::StringUtil::Replace(text, "{version}", version_), ';')) {
      result = connection_.Query(statement);
      if (result->HasError()) break;
    }
    if (connection_.HasActiveTransaction()) connection_.Rollback();
    return result;
  }

  std::string Query(const std::string& text) {
    const auto result = Run(text);
    EXPECT_FALSE(result && result->HasError()) << text << ": " << result->GetError();
    return result ? result->ToString() : "";
  }

  std::string Contents() {
    std::string contents;
    for (const std::string table : {"t", "u"}) {
      const auto rows = Run("FROM " + table + " ORDER BY ALL");
      if (rows->HasError() && rows->GetErrorType() == duckdb::ExceptionType::CATALOG) continue;
      contents += table + rows->ToString() + Query("SELECT count(*) FROM (DESCRIBE HISTORY " + table + ")");
    }
    return contents;
  }

  duckdb::Connection connection_ = Connect();
  std::string version_;
};

TEST_P(FailedCall, LeavesTheTableWhollyOldOrWhollyNew) {
  const Case& tested = std::get<1>(GetParam());
  const auto start = std::make_shared<MemoryStorage>();
  Attach(start);
  Query(kSetUp);
  version_ =
      Run("SELECT version FROM (DESCRIBE HISTORY t) WHERE operation = 'DELETE'")->Fetch()->GetValue(0, 0).ToString();
  Query(tested.preparation);
  const std::string old_contents = Contents();
  Attach(start->Clone());
  Query(tested.statement);
  const std::string new_contents = Contents();
  ASSERT_NE(old_contents, new_contents);

  for (const Failure failure : {Failure::kRefusal, Failure::kLostReply, Failure::kPowerCut}) {
    for (int failing = 0, calls = 1; failing < calls && !HasFailure(); ++failing) {
      const auto store = start->Clone();
      Attach(store);
      std::atomic<int> next = 0;
      std::string failed_path;
      store->before_call = [&](Call call, const std::string& path) {
        const int number = next++;
        if (number == failing) failed_path = path;
        if (number < failing || (number > failing && failure != Failure::kPowerCut)) return Fault::kNone;
        return failure == Failure::kLostReply ? Fault::kReplyLost : Fault::kRefused;
      };
      const auto result = Run(tested.statement);
      store->before_call = nullptr;
      calls = next;
      SCOPED_TRACE(Concat("failure ", static_cast<int>(failure), " of call ", failing, " at ", failed_path, ": ",
                          result->HasError() ? result->GetError() : "succeeded"));
      if (failure == Failure::kPowerCut) {
        store->PowerCut([fate = failing]() mutable { return ++fate; });
        Attach(store);
      }

      const std::string contents = Contents();
      if (!result->HasError()) {
        EXPECT_EQ(contents, new_contents);
      } else if (contents == new_contents) {
        EXPECT_EQ(result->GetErrorObject().ExtraInfo().at("lakebed"), "commit_unknown");
      } else {
        EXPECT_EQ(contents, old_contents);
        Query(tested.statement);  // Nothing is left in its way.
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, FailedCall, testing::Combine(testing::Values("delta", "iceberg"), testing::ValuesIn(kCases)),
                         [](const auto& info) { return std::get<0>(info.param) + std::get<1>(info.param).name; });

}  // namespace
}  // namespace lakebed::test
