// What Spark's users type out of habit: its settings, its other words, and the statements that Lakebed has no use for
// or does in another way. DuckDB accepts none of them.

#include <string>

#include "duckdb/common/string_util.hpp"
#include "duckdb/parser/expression/constant_expression.hpp"
#include "duckdb/parser/statement/set_statement.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/sql/grammar/call.hpp"
#include "lakebed/sql/grammar/rules.hpp"
#include "lakebed/sql/spark/settings.hpp"

namespace lakebed::sql {
namespace {

// Matches whatever is left of the statement.
class RestMatcher final : public TokenMatcher {
 public:
  duckdb::MatcherResult MatchAtomic(duckdb::MatchState& state) const override {
    duckdb::TokenIterator& tokens = state.token_iterator;
    while (!tokens.AtEnd() && tokens.Current()->type != duckdb::TokenType::TERMINATOR) tokens.Advance();
    return state.AllocateParseResult<duckdb::EndOfInputParseResult>();
  }
};

struct Habit {
  const char* start;
  const char* advice;
};

constexpr Habit kHabits[] = {
    {"(('TRUNCATE' 'TABLE'? BaseTableName) / ('ALTER' 'TABLE' BaseTableName 'DROP' IfExists?)) 'PARTITION' '('",
     "A partition is removed with its rows: use DELETE FROM t WHERE day = ..., which rewrites no file."},
    {"'ALTER' 'TABLE' BaseTableName 'ADD' IfNotExists? 'PARTITION' '(' ColId '='",
     "A partition comes into being with its first row, so there is none to add."},
    {"'ALTER' 'TABLE' BaseTableName (('WRITE' ('ORDERED' / 'DISTRIBUTED' / 'LOCALLY')) / ('CLUSTER' 'BY'))",
     "Lakebed keeps no order for new files. Write with ORDER BY, or run OPTIMIZE t ZORDER BY (...)."},
    {"'CREATE' OrReplace? 'TABLE' IfNotExists? QualifiedName ('LIKE' / (('SHALLOW' / 'DEEP')? 'CLONE'))",
     "There is no LIKE or CLONE. SHOW CREATE TABLE t gives a table's definition, and CREATE TABLE u AS FROM t copies "
     "its rows."},
    {"'REPLACE' 'TABLE'", "Write CREATE OR REPLACE TABLE."},
    {"'COPY' 'INTO' BaseTableName 'FROM'", "Load files with INSERT INTO t BY NAME FROM 'file', or `lakebed import`."},
    {"('MSCK' / 'FSCK')? 'REPAIR' 'TABLE'",
     "A table's log lists its files, so there are no partitions to discover. VERIFY TABLE t finds missing files."},
    {"('CACHE' / 'UNCACHE') 'LAZY'? 'TABLE'",
     "There is no cache to fill. To hold rows in memory, use CREATE TEMPORARY TABLE u AS FROM t."},
    {"'SHOW' 'TABLES' (('IN' / 'FROM') QualifiedName)? 'LIKE'", "Write FROM (SHOW TABLES) WHERE name LIKE 'a%'."},
    {"'SHOW' 'HISTORY' BaseTableName", "Write DESCRIBE HISTORY t."},
};

std::string RuleOfHabit(const Habit& habit) { return Concat("LakeHabit", &habit - kHabits); }

StatementPtr AdviseOnHabit(const Syntax& syntax) {
  const Habit* typed = kHabits;
  while (!syntax.Has(RuleOfHabit(*typed))) ++typed;
  throw Error(ErrorKind::kUnsupported, typed->advice);
}

StatementPtr SetSparkSetting(const Syntax& syntax) {
  using duckdb::StringUtil;
  std::string name = syntax["LakeSparkSetting"].Text();
  if (StringUtil::CIEquals(name, "spark.sql.session.timeZone")) {
    name = "TimeZone";
  } else if (!StringUtil::CIEquals(name, kOverwriteModeSetting) && !StringUtil::CIEquals(name, kAutoMergeSetting)) {
    throw Error(ErrorKind::kUnsupported, "There is no setting ", name, ". ",
                name.find("retentionDurationCheck") != std::string::npos
                    ? "Add FORCE to the VACUUM instead."
                    : Concat("Of Spark's there are ", kOverwriteModeSetting, ", ", kAutoMergeSetting,
                             " and spark.sql.session.timeZone."));
  }
  return duckdb::make_uniq<duckdb::SetVariableStatement>(
      duckdb::Identifier(name), duckdb::ConstantExpression::String(syntax["LakeSparkValue"].Text()),
      duckdb::SetScope::AUTOMATIC);
}

// Each statement sees the newest version, and each write keeps the statistics current.
StatementPtr RefreshStatement(const Syntax& syntax) { return Call("lakebed_refresh", syntax.TableParts()).Statement(); }

}  // namespace

void AddHabitRules(Rules& rules) {
  rules.Define("LakeSchemaKeyword <- 'SCHEMA' / 'DATABASE' / 'NAMESPACE'");
  rules.Reword("CreateSchemaStmt <- LakeSchemaKeyword IfNotExists? QualifiedName WithOptionList?");
  rules.Reword("DropSchema <- LakeSchemaKeyword IfExists? List(QualifiedName)");

  rules.Define("LakeSparkSetting <- 'SPARK' ('.' ReservedIdentifier)+");
  rules.Define("LakeSparkValue <- LakePropertyValue / (ReservedIdentifier ('/' ReservedIdentifier)*)");
  rules.Prepend("Statement", "LakeSetSpark <- 'SET' LakeSparkSetting '=' LakeSparkValue", SetSparkSetting);

  rules.DefineToken("LakeRest", [](const duckdb::PEGKeywordHelper&) { return duckdb::make_uniq<RestMatcher>(); });
  rules.Prepend("Statement",
                "LakeRefresh <- ('REFRESH' 'TABLE'? BaseTableName) / "
                "('ANALYZE' 'TABLE' BaseTableName 'COMPUTE' 'STATISTICS' LakeRest)",
                RefreshStatement);

  std::string habits;
  for (const Habit& habit : kHabits) {
    rules.Define(Concat(RuleOfHabit(habit), " <- ", habit.start));
    habits += (habits.empty() ? "" : " / ") + RuleOfHabit(habit);
  }
  rules.Prepend("Statement", "LakeHabit <- (" + habits + ") LakeRest", AdviseOnHabit);
}

}  // namespace lakebed::sql
