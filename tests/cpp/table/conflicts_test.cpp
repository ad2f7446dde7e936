#include "table/table_fixture.hpp"

// The simulator shows that no conflict is missed. These show which races are no conflict, and what an error says.
namespace lakebed::test {
namespace {

using testing::ElementsAre;

using Conflicts = TableFixture;
LAKEBED_ON_BOTH_FORMATS(Conflicts);

TEST_P(Conflicts, MergesDeletesOfDifferentRowsOfOneFile) {
  Writer first = Begin();
  Writer second = Begin();
  Writer third = Begin();
  first.engine.Delete({1, 1});
  second.engine.Delete({2, 2});
  third.engine.Delete({3, 3});
  first.Commit();
  second.Commit();
  EXPECT_THAT(Keys(), ElementsAre(3));
  third.Commit();
  EXPECT_EQ(Open()->Latest()->Totals().files, 0);
}

TEST_P(Conflicts, TestsAnotherWritersRowsAndNotOnlyTheirBounds) {
  Writer writer = Begin();
  writer.engine.Delete({2, 2});
  Commit([](ToyEngine& engine) { engine.Insert({{0}, {9}}); });
  writer.Commit();
  EXPECT_THAT(Keys(), ElementsAre(0, 1, 3, 9));
}

TEST_P(Conflicts, NamesTheCommitToBlameAmongThoseInBetween) {
  Writer writer = Begin();
  writer.engine.Delete({2, 2});
  Append(7);
  const Version culprit = *Commit([](ToyEngine& engine) { engine.Insert({{2, 5}}); }, "MERGE", "loader").version;
  Append(8);
  EXPECT_THAT([&] { writer.Commit(); }, FailsWith(ErrorKind::kConflict, Concat(culprit, " (MERGE by loader)")));
  EXPECT_THAT(Keys(), ElementsAre(1, 2, 2, 3, 7, 8));
}

TEST_P(Conflicts, TakesACompactionForNoChangeOfRowsButOneOfPositions) {
  Writer reader = Begin();
  Writer deleter = Begin();
  reader.engine.Insert({{std::ssize(reader.engine.Select()) + 10}});
  deleter.engine.Delete({1, 1});
  Commit([](ToyEngine& engine) { engine.Compact(); }, "OPTIMIZE");
  reader.Commit();
  EXPECT_THAT([&] { deleter.Commit(); }, FailsWith(ErrorKind::kConflict, "OPTIMIZE"));
  EXPECT_THAT(Keys(), ElementsAre(1, 2, 3, 13));
}

TEST_P(Conflicts, LetsACompactionPassAppends) {
  Writer writer = Begin();
  writer.engine.Compact();
  Append(4);
  writer.Commit("OPTIMIZE");
  EXPECT_THAT(Keys(), ElementsAre(1, 2, 3, 4));
}

TEST_P(Conflicts, LetsAnAppendPassNewPropertiesCommentsAndOptionalColumns) {
  Writer writer = Begin();
  writer.engine.Insert({{4}});
  Alter([](TableMetadata& metadata) {
    metadata.properties["owner"] = "finance";
    metadata.comment = "Orders";
    metadata.schema.fields.push_back(Field::Of("note", LogicalType::VARCHAR));
  });
  writer.Commit();
  EXPECT_THAT(Keys(), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(Open()->Latest()->metadata().schema.fields.size(), 4);
}

TEST_P(Conflicts, StopsAnAppendAtANewConstraintOrAnotherSchema) {
  Writer first = Begin();
  first.engine.Insert({{4, kNullValue}});
  Alter([](TableMetadata& metadata) { metadata.schema.fields[1].required = true; });
  EXPECT_THAT([&] { first.Commit(); }, FailsWith(ErrorKind::kConflict, "rules of the column value"));

  Writer second = Begin();
  second.engine.Insert({{4}});
  Alter([](TableMetadata& metadata) { metadata.schema.fields.pop_back(); });
  EXPECT_THAT([&] { second.Commit(); }, FailsWith(ErrorKind::kConflict, "dropped the column tag"));
}

TEST_P(Conflicts, NeverGivesANewColumnTheIdOfOneThatCameAndWentMeanwhile) {
  Alter([](TableMetadata& metadata) { metadata.schema.fields.pop_back(); });
  Writer writer = Begin();
  writer.engine.Alter(
      [](TableMetadata& metadata) { metadata.schema.fields.push_back(Field::Of("a", LogicalType::DATE)); });
  Alter([](TableMetadata& metadata) { metadata.schema.fields.push_back(Field::Of("b", LogicalType::BIGINT)); });
  Alter([](TableMetadata& metadata) { metadata.schema.fields.pop_back(); });
  EXPECT_THAT([&] { writer.Commit(); }, FailsWith(ErrorKind::kConflict));
}

TEST_P(Conflicts, TakesARepeatedBatchForNothingEvenWhenItRaces) {
  Writer writer = Begin();
  writer.transaction.SetBatch({"stream", 5});
  writer.engine.Insert({{4}});
  Commit([](ToyEngine& engine) {
    engine.transaction().SetBatch({"stream", 5});
    engine.Insert({{4}});
  });
  EXPECT_FALSE(writer.Commit().committed);
  EXPECT_THAT(Keys(), ElementsAre(1, 2, 3, 4));
}

TEST_P(Conflicts, StopsARestoreAtAnyOtherCommit) {
  const SnapshotPtr target = Open()->Latest();
  Append(4);
  Writer writer = Begin();
  writer.transaction.Restore(writer.transaction.table().format->AtVersion(*target->version()));
  Append(5);
  EXPECT_THAT([&] { writer.Commit("RESTORE"); }, FailsWith(ErrorKind::kConflict, "RESTORE"));
}

TEST_P(Conflicts, LetsOneOfTwoCreatorsWin) {
  root = "memory://bucket/new";
  Writer writer = Begin();
  writer.transaction.SetMetadata(ToyMetadata());
  writer.engine.Insert({{1}});
  SetUp();
  EXPECT_THAT([&] { writer.Commit(); }, FailsWith(ErrorKind::kConflict, "created the table first"));
  EXPECT_THAT(Keys(), ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace lakebed::test
