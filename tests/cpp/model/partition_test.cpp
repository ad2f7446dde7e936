#include "lakebed/model/partition.hpp"

#include <gtest/gtest.h>

#include <limits>

namespace lakebed {
namespace {

Value Typed(const char* text, const LogicalType& type) { return Value(text).DefaultCastAs(type); }

std::string Transformed(const char* transform, const char* text, const LogicalType& type) {
  return Transform::Parse(transform).Apply(Typed(text, type)).ToString();
}

TEST(TransformTest, BucketsUseTheHashesOfTheSpecification) {
  const auto expect_hash = [](const char* text, const LogicalType& type, int32_t hash) {
    const int32_t buckets = std::numeric_limits<int32_t>::max();
    EXPECT_EQ(Transformed("bucket[2147483647]", text, type), std::to_string((hash & buckets) % buckets)) << text;
  };
  expect_hash("34", LogicalType::INTEGER, 2017239379);
  expect_hash("34", LogicalType::BIGINT, 2017239379);
  for (const int width : {4, 9, 18, 38}) expect_hash("14.20", LogicalType::DECIMAL(width, 2), -500754589);
  expect_hash("2017-11-16", LogicalType::DATE, -653330422);
  expect_hash("22:31:08", LogicalType::TIME, -662762989);
  expect_hash("2017-11-16 22:31:08", LogicalType::TIMESTAMP, -2047944441);
  expect_hash("2017-11-16 14:31:08-08:00", LogicalType::TIMESTAMP_TZ, -2047944441);
  expect_hash("2017-11-16 22:31:08.000001001", LogicalType::TIMESTAMP_NS, -1207196810);
  expect_hash("iceberg", LogicalType::VARCHAR, 1210000089);
  expect_hash("f79c3e09-677c-4bbd-a479-3f349cb785e7", LogicalType::UUID, 1488055340);
  expect_hash(R"(\x00\x01\x02\x03)", LogicalType::BLOB, -188683207);
}

TEST(TransformTest, TruncationRoundsDownAndKeepsWholeCharacters) {
  EXPECT_EQ(Transformed("truncate[10]", "1", LogicalType::INTEGER), "0");
  EXPECT_EQ(Transformed("truncate[10]", "-1", LogicalType::BIGINT), "-10");
  EXPECT_EQ(Transformed("truncate[50]", "10.65", LogicalType::DECIMAL(4, 2)), "10.50");
  EXPECT_EQ(Transformed("truncate[50]", "-10.65", LogicalType::DECIMAL(38, 2)), "-11.00");
  EXPECT_EQ(Transformed("truncate[2]", "日本語", LogicalType::VARCHAR), "日本");
  EXPECT_EQ(Transformed("truncate[2]", "abc", LogicalType::BLOB), "ab");
}

TEST(TransformTest, TimesAreFloored) {
  for (const char* unit : {"year", "month", "hour"}) {
    EXPECT_EQ(Transformed(unit, "1969-12-31 23:59:59.999999", LogicalType::TIMESTAMP), "-1") << unit;
  }
  EXPECT_EQ(Transformed("day", "1969-12-31 23:59:59.999999999", LogicalType::TIMESTAMP_NS), "1969-12-31");
  EXPECT_EQ(Transformed("month", "2017-11-16", LogicalType::DATE), "574");
}

TEST(TransformTest, UnreadableNamesAreUnknown) {
  for (const char* text : {"zorder", "bucket", "bucket[0]", "bucket[4]x", "day[2]", ""}) {
    EXPECT_EQ(Transform::Parse(text).kind, Transform::Kind::kUnknown) << text;
    EXPECT_EQ(Transform::Parse(text).ToString(), text);
  }
}

}  // namespace
}  // namespace lakebed
