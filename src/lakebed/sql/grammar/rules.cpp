#include "lakebed/sql/grammar/rules.hpp"

#include <array>

namespace lakebed::sql {
namespace {

using duckdb::GrammarChange;

constexpr std::array<const char*, 2> kStatementChoices = {"Statement", "ExplainableStatements"};

// Runs DuckDB's own transform of a rule, and then a function on its result.
class AmendedTransform final : public duckdb::TransformProcess {
 public:
  using Amendment = std::function<void(const Syntax&, duckdb::TransformResultValue&)>;

  AmendedTransform(duckdb::PEGTransformer& transformer, duckdb::ParseResult& match,
                   const duckdb::TransformFrameOps& original, const Amendment& amend)
      : original_(transformer, match, original), syntax_(transformer, match), amend_(amend) {}

  duckdb::TransformStep Resume(duckdb::arena_ptr<duckdb::TransformResultValue> child_result) override {
    duckdb::TransformStep step = original_.Resume(std::move(child_result));
    if (step.GetChild()) return step;
    auto result = step.TakeResult();
    if (amend_) amend_(syntax_, *result);
    return duckdb::TransformStep::Complete(std::move(result));
  }

 private:
  duckdb::GeneratedTransformProcess original_;
  Syntax syntax_;
  const Amendment& amend_;
};

StatementPtr FirstStatement(const Syntax& syntax) { return syntax.First().As<StatementPtr>(); }

}  // namespace

void Rules::Define(const std::string& definition) { changes_.push_back(GrammarChange::AddRule(definition)); }

void Rules::DefineToken(const std::string& name, duckdb::terminal_rule_matcher_factory_t matcher) {
  Define(name + " <- Identifier");
  changes_.push_back(GrammarChange::AddTerminalRuleOverride(name, std::move(matcher)));
}

void Rules::Statement(const std::string& definition, StatementPtr (*build)(const Syntax&)) {
  changes_.push_back(GrammarChange::AddRule(definition, Builder(build)));
  for (const char* choice : kStatementChoices) changes_.push_back(GrammarChange::AddChoice(choice, NameIn(definition)));
}

void Rules::RequireWhole(const std::string& statement) {
  const std::string whole = "LakeWhole" + statement;
  changes_.push_back(GrammarChange::AddRule(whole + " <- " + statement + " LakeEnd", Builder(FirstStatement)));
  const auto is_original = [statement](const duckdb::PEGExpression& each) {
    return each.text.GetString() == statement;
  };
  for (const char* choice : kStatementChoices) {
    changes_.push_back(GrammarChange::ReplaceChoice(choice, whole, is_original));
  }
}

void Rules::Reword(const std::string& definition) {
  changes_.push_back(GrammarChange::ReplaceRule(definition, Amended(NameIn(definition), nullptr)));
}

duckdb::grammar_transform_process_function_t Rules::Amended(const std::string& rule, Amendment amend) {
  const duckdb::TransformFrameOps* original = duckdb::PEGTransformerFactory::GeneratedTransformFrameOps().at(rule);
  return [original, amend = std::move(amend)](duckdb::PEGTransformer& transformer, duckdb::ParseResult& match) {
    return transformer.MakeProcess<AmendedTransform>(transformer, match, *original, amend);
  };
}

void Rules::AmendResult(const std::string& rule, Amendment amend) {
  changes_.push_back(GrammarChange::SetTransformProcess(rule, Amended(rule, std::move(amend))));
}

}  // namespace lakebed::sql
