#pragma once

#include <functional>
#include <string>
#include <utility>

#include "duckdb/parser/grammar_change.hpp"
#include "duckdb/parser/peg/matcher.hpp"
#include "lakebed/sql/grammar/syntax.hpp"

namespace lakebed::sql {

// Changes to DuckDB's PEG grammar. A choice takes the first alternative that matches and never tries another, so an
// alternative that is appended cannot change what a statement of DuckDB's means, and one that is prepended must match
// nothing that DuckDB accepts.
class Rules {
 public:
  // A part of other rules, such as "LakeDryRun <- 'DRY' 'RUN'".
  void Define(const std::string& definition);
  // A rule that matches single tokens in a way that PEG cannot express.
  void DefineToken(const std::string& name, duckdb::terminal_rule_matcher_factory_t matcher);

  // A new first or last alternative of DuckDB's rule `choice`. `build` returns what its other alternatives return.
  template <typename Result>
  void Prepend(const std::string& choice, const std::string& definition, Result (*build)(const Syntax&)) {
    changes_.push_back(duckdb::GrammarChange::AddRule(definition, Builder(build)));
    changes_.push_back(duckdb::GrammarChange::PrependChoice(choice, NameIn(definition)));
  }
  template <typename Result>
  void Append(const std::string& choice, const std::string& definition, Result (*build)(const Syntax&)) {
    changes_.push_back(duckdb::GrammarChange::AddRule(definition, Builder(build)));
    changes_.push_back(duckdb::GrammarChange::AddChoice(choice, NameIn(definition)));
  }
  // A new statement, which may also follow EXPLAIN.
  void Statement(const std::string& definition, StatementPtr (*build)(const Syntax&));
  // Makes DuckDB's statement of that name fail unless it matches to the end, so that a longer one gets its turn.
  void RequireWhole(const std::string& statement);

  // Gives one of DuckDB's rules another body. Its transform stays, so the parts that it reads must keep their places.
  void Reword(const std::string& definition);
  // Replaces the transform of one of DuckDB's rules.
  template <typename Result>
  void Rebuild(const std::string& rule, Result (*build)(const Syntax&)) {
    changes_.push_back(duckdb::GrammarChange::SetTransformProcess(rule, Builder(build)));
  }
  // Edits the result of one of DuckDB's rules.
  template <typename Result>
  void Amend(const std::string& rule, void (*amend)(const Syntax&, Result&)) {
    AmendResult(rule, [amend](const Syntax& syntax, duckdb::TransformResultValue& result) {
      amend(syntax, *duckdb::TryGetTransformResult<Result>(result));
    });
  }

  const duckdb::vector<duckdb::GrammarChange>& changes() const { return changes_; }

 private:
  using Amendment = std::function<void(const Syntax&, duckdb::TransformResultValue&)>;

  template <typename Result>
  static duckdb::grammar_transform_process_function_t Builder(Result (*build)(const Syntax&)) {
    return [build](duckdb::PEGTransformer& transformer, duckdb::ParseResult& match) {
      const auto finalize = [build](duckdb::PEGTransformer& same_transformer, duckdb::ParseResult& same_match) {
        return same_transformer.MakeResult<Result>(build(Syntax(same_transformer, same_match)));
      };
      return transformer.MakeProcess<duckdb::FinalizeTransformProcess>(transformer, match, finalize);
    };
  }
  static std::string NameIn(const std::string& definition) { return definition.substr(0, definition.find(' ')); }
  static duckdb::grammar_transform_process_function_t Amended(const std::string& rule, Amendment amend);
  void AmendResult(const std::string& rule, Amendment amend);

  duckdb::vector<duckdb::GrammarChange> changes_;
};

// The base of the matchers for `Rules::DefineToken`.
class TokenMatcher : public duckdb::AtomicMatcher {
 public:
  TokenMatcher() : AtomicMatcher(duckdb::MatcherType::CUSTOM) {}
  duckdb::SuggestionType AddSuggestionInternal(duckdb::MatchState&) const override {
    return duckdb::SuggestionType::MANDATORY;
  }
  std::string ToString() const override { return name; }
};

// Each of these is in the file of its name.
void AddAlterTableRules(Rules& rules);
void AddCreateTableRules(Rules& rules);
void AddDescribeRules(Rules& rules);
void AddHabitRules(Rules& rules);
void AddHistoryRules(Rules& rules);
void AddNameRules(Rules& rules);
void AddTypeRules(Rules& rules);
void AddUpkeepRules(Rules& rules);
void AddWriteRules(Rules& rules);

}  // namespace lakebed::sql
