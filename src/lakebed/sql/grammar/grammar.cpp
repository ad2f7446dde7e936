#include "lakebed/sql/grammar/grammar.hpp"

#include "duckdb/main/client_config.hpp"
#include "duckdb/main/config.hpp"
#include "duckdb/parser/grammar_extension.hpp"
#include "duckdb/parser/peg/compiled_grammar.hpp"
#include "duckdb/planner/extension_callback.hpp"
#include "lakebed/sql/grammar/rules.hpp"

namespace lakebed::sql {
namespace {

constexpr const char* kGrammarName = "lakebed";

// Matches, without taking a token, where a statement can end.
class EndMatcher final : public TokenMatcher {
 public:
  duckdb::MatcherResult MatchAtomic(duckdb::MatchState& state) const override {
    const auto token = state.token_iterator.Current();
    const bool ends =
        state.token_iterator.AtEnd() || token->type == duckdb::TokenType::TERMINATOR || token->text == ")";
    return ends ? state.AllocateParseResult<duckdb::EndOfInputParseResult>() : duckdb::MatcherResult::Failure();
  }
};

class LakeGrammar final : public duckdb::GrammarExtension {
 public:
  LakeGrammar() : GrammarExtension(kGrammarName, "Statements for Delta Lake and Apache Iceberg tables") {}

  duckdb::vector<duckdb::GrammarChange> GetChanges() const override {
    Rules rules;
    rules.DefineToken("LakeEnd", [](const duckdb::PEGKeywordHelper&) { return duckdb::make_uniq<EndMatcher>(); });
    // An `Expression` reports the name of whichever rule it came down to, so it cannot be searched for by its own.
    rules.Define("LakeValue <- Expression");
    rules.Define("LakeWhere <- 'WHERE' LakeValue");
    rules.Define("LakeDryRun <- 'DRY' 'RUN'");
    AddNameRules(rules);
    AddTypeRules(rules);
    AddCreateTableRules(rules);
    AddAlterTableRules(rules);
    AddWriteRules(rules);
    AddHistoryRules(rules);
    AddDescribeRules(rules);
    AddUpkeepRules(rules);
    AddHabitRules(rules);
    return rules.changes();
  }
};

class GrammarActivation final : public duckdb::ExtensionCallback {
 public:
  // Does what `SET active_grammar_extensions` does, but compiles the grammar once for all databases of the process.
  void OnConnectionOpened(duckdb::ClientContext& context) override {
    static const auto kCompiled = [] {
      LakeGrammar grammar;
      return duckdb::CompiledGrammar::Create({duckdb::reference<duckdb::GrammarExtension>(grammar)});
    }();
    auto& config = duckdb::ClientConfig::GetConfig(context);
    config.active_grammar_extensions = {kGrammarName};
    config.cached_grammar = kCompiled;
  }
};

}  // namespace

void RegisterGrammar(duckdb::ExtensionLoader& loader) {
  auto& database = loader.GetDatabaseInstance();
  duckdb::GrammarExtension::Register(database, duckdb::make_shared_ptr<LakeGrammar>());
  duckdb::ExtensionCallback::Register(duckdb::DBConfig::GetConfig(database),
                                      duckdb::make_shared_ptr<GrammarActivation>());
  loader.RegisterType("timestamp_ntz", duckdb::LogicalType::TIMESTAMP);
  loader.RegisterType("timestamp_ltz", duckdb::LogicalType::TIMESTAMP_TZ);
  loader.RegisterType("byte", duckdb::LogicalType::TINYINT);
}

}  // namespace lakebed::sql
