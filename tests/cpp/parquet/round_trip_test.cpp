#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "duckdb.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/parquet/file_system.hpp"
#include "lakebed/parquet/reader.hpp"
#include "lakebed/parquet/writer.hpp"
#include "lakebed/storage/router.hpp"

namespace lakebed::parquet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class ParquetTest : public ::testing::Test {
 protected:
  ParquetTest() { RegisterFileSystem(runtime_); }
  ~ParquetTest() override { std::filesystem::remove_all(folder_); }

  // Leaves the query's columns in `schema_`.
  DataFile Write(const std::string& query) {
    const auto result = connection_.Query(query);
    if (result->HasError()) result->ThrowError();
    std::vector<Field> fields;
    for (size_t i = 0; i < result->ColumnCount(); ++i) {
      fields.push_back(Field::Of(result->GetNames()[i].GetIdentifierName(), result->GetTypes()[i]));
    }
    schema_ = Schema::Of(fields);
    schema_.matching = Matching::kById;
    FileWriter writer(runtime_, folder_ + "/a[1]*/" + runtime_.NewUuid(), schema_, {});
    while (const auto chunk = result->Fetch()) writer.Append(*chunk);
    return writer.Finish();
  }

  std::vector<std::string> Read(const DataFile& file) {
    std::vector<std::string> rows;
    ReadFile(runtime_, file.path, file.size, schema_, [&](duckdb::DataChunk& chunk, int64_t first_row) {
      EXPECT_EQ(first_row, rows.size());
      for (size_t row = 0; row < chunk.size(); ++row) {
        std::string& text = rows.emplace_back();
        for (auto& column : chunk.data) text += (text.empty() ? "" : "|") + column.GetValue(row).ToString();
      }
    });
    return rows;
  }

  duckdb::DuckDB database_{nullptr};
  duckdb::Connection connection_{database_};
  Runtime runtime_{std::make_shared<StorageRouter>(), *database_.instance};
  std::string folder_ = std::filesystem::temp_directory_path() / runtime_.NewUuid();
  Schema schema_;
};

TEST_F(ParquetTest, FieldsAreFoundByIdAtAnyDepth) {
  const DataFile file = Write(
      "FROM (VALUES ([{a: 1, b: 'x'}, NULL], MAP {'k': {c: 1.5::FLOAT}}, TIMESTAMP '2020-01-01'), (NULL, NULL, NULL))");
  Field& element = schema_.fields[0].children[0];
  element.children[0].name = "renamed";
  element.children[0].type = LogicalType::BIGINT;
  element.children[1].id = 100;
  element.children[1].initial_default = Value("default");
  schema_.fields[1].children[1].children[0].type = LogicalType::DOUBLE;
  schema_.fields[2].type = LogicalType::TIMESTAMP_TZ;
  for (Field& field : schema_.fields) field.RefreshType();
  EXPECT_THAT(Read(file), ElementsAre("[{'renamed': 1, 'b': default}, NULL]|{k={'c': 1.5}}|2020-01-01 00:00:00+00",
                                      "NULL|NULL|NULL"));
}

TEST_F(ParquetTest, ADroppedMemberDoesNotComeBackUnderItsName) {
  const DataFile file = Write("SELECT {a: 1, b: 2} AS s, {a: 1} AS t");
  schema_.fields[0].children[1].id = 100;
  schema_.fields[1].children[0].id = 101;
  EXPECT_THAT(Read(file), ElementsAre("{'a': 1, 'b': NULL}|{'a': NULL}"));
}

TEST_F(ParquetTest, StatisticsAreTypedAndCountNullsAndNans) {
  const DataFile file = Write(
      R"(FROM (VALUES (0.0::DOUBLE, {"a.""b": 5}, '\xFF'::BLOB, true), ('NaN', NULL, '\x00', true), (NULL, {"a.""b": 7},
         NULL, NULL)))");
  const ColumnStats& real = file.stats.at(1);
  EXPECT_EQ(real.lower.ToString() + " " + real.upper.ToString(), "-0.0 0.0");
  EXPECT_EQ(real.nan_count, 1);
  EXPECT_EQ(real.null_count, 1);
  EXPECT_EQ(file.stats.at(3).upper, Value::INTEGER(7));
  EXPECT_EQ(file.stats.at(3).null_count, 1);
  EXPECT_EQ(file.stats.at(4).upper.ToString(), R"(\xFF)");
  EXPECT_EQ(file.stats.at(5).lower, Value::BOOLEAN(true));
}

TEST_F(ParquetTest, ManyRowGroupsKeepTheirOrder) {
  const DataFile file = Write("SELECT range, hash(range) FROM range(130000)");
  EXPECT_EQ(file.size, std::filesystem::file_size(file.path));
  EXPECT_EQ(Summarize(runtime_, file.path, 0).row_count, 130000);
  schema_.fields.pop_back();
  EXPECT_EQ(Read(file).back(), "129999");
}

TEST_F(ParquetTest, VariantsAreNotShredded) {
  const DataFile file = Write("SELECT {a: 1}::VARIANT AS v");
  EXPECT_THAT(Read(file), ElementsAre("{'a': 1}"));
  EXPECT_THAT(*runtime_.storage().Read(file.path, file.size), ::testing::Not(HasSubstr("typed_value")));
}

TEST_F(ParquetTest, AMissingCutOrMistypedFileIsNamed) {
  const DataFile file = Write("SELECT 'text'");
  const auto expect_corrupt = [&] {
    try {
      Read(file);
      ADD_FAILURE() << "The file was read";
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kCorrupt);
      EXPECT_THAT(error.message(), HasSubstr(file.path));
    }
  };
  schema_.fields[0].type = LogicalType::INTEGER;
  expect_corrupt();
  schema_.fields[0].type = LogicalType::VARCHAR;
  std::filesystem::resize_file(file.path, file.size - 1);
  expect_corrupt();
  std::filesystem::remove(file.path);
  expect_corrupt();
}

}  // namespace
}  // namespace lakebed::parquet
