#include "lakebed/storage/path.hpp"

#include <gtest/gtest.h>

#include <filesystem>

namespace lakebed {
namespace {

TEST(Path, HasOneSpellingForEachFile) {
  for (const char* path : {"/a/b", "file:/a/b", "file:///a//b/", "FILE://localhost/a/./b", "/../a/c/../b"}) {
    EXPECT_EQ(CanonicalPath(path), "/a/b") << path;
  }
  for (const char* path : {"s3://bucket/a", "s3a://bucket//a/", "S3N://bucket/../a"}) {
    EXPECT_EQ(CanonicalPath(path), "s3://bucket/a") << path;
  }
  EXPECT_EQ(CanonicalPath("gcs://bucket/a"), "gs://bucket/a");
  EXPECT_EQ(CanonicalPath("hdfs:/a/b"), "hdfs:///a/b");
  EXPECT_EQ(CanonicalPath("hdfs:///a/b"), "hdfs:///a/b");
  EXPECT_EQ(CanonicalPath("/a/.."), "/");
  EXPECT_EQ(CanonicalPath("s3://bucket/"), "s3://bucket");
  EXPECT_EQ(CanonicalPath("/a%20b"), "/a%20b");
  EXPECT_EQ(CanonicalPath("t=10:30/x"), std::filesystem::current_path() / "t=10:30/x");
}

TEST(Path, SplitsAtTheLastSlashButNeverAboveTheRoot) {
  EXPECT_EQ(ParentOf("/a/b"), "/a");
  EXPECT_EQ(ParentOf("/a"), "/");
  EXPECT_EQ(ParentOf("/"), "/");
  EXPECT_EQ(ParentOf("s3://bucket/a"), "s3://bucket");
  EXPECT_EQ(ParentOf("s3://bucket"), "s3://bucket");
  EXPECT_EQ(NameOf("/a/b"), "b");
  EXPECT_EQ(JoinPath("/", "a"), "/a");
  EXPECT_EQ(SchemeOf("s3://bucket"), "s3");
  EXPECT_EQ(SchemeOf("/a:/b"), "");
}

TEST(Path, ASiblingWithALongerNameIsNotInside) {
  EXPECT_TRUE(IsInside("/t/a", "/t"));
  EXPECT_TRUE(IsInside("/t", "/"));
  EXPECT_FALSE(IsInside("/t", "/t"));
  EXPECT_FALSE(IsInside("/t2/a", "/t"));
}

}  // namespace
}  // namespace lakebed
