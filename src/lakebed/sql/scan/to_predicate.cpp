#include "lakebed/sql/scan/to_predicate.hpp"

#include <utility>

#include "duckdb/function/scalar/struct_utils.hpp"
#include "duckdb/planner/expression/bound_between_expression.hpp"
#include "duckdb/planner/expression/bound_cast_expression.hpp"
#include "duckdb/planner/expression/bound_comparison_expression.hpp"
#include "duckdb/planner/expression/bound_conjunction_expression.hpp"
#include "duckdb/planner/expression/bound_constant_expression.hpp"
#include "duckdb/planner/expression/bound_function_expression.hpp"
#include "duckdb/planner/expression/bound_operator_expression.hpp"
#include "duckdb/planner/expression/bound_reference_expression.hpp"
#include "lakebed/sql/scan/comparison.hpp"

namespace lakebed::sql {
namespace {

using duckdb::BoundFunctionExpression;
using duckdb::Expression;
using duckdb::ExpressionClass;
using duckdb::ExpressionType;
using Op = Predicate::Op;

const Value* ConstantIn(const Expression& expression) {
  const bool constant = expression.GetExpressionClass() == ExpressionClass::BOUND_CONSTANT;
  return constant ? &expression.Cast<duckdb::BoundConstantExpression>().GetValue() : nullptr;
}

std::optional<Op> OpOf(ExpressionType comparison) {
  switch (comparison) {
    case ExpressionType::COMPARE_EQUAL:
    case ExpressionType::COMPARE_NOT_DISTINCT_FROM:
      return Op::kIn;
    case ExpressionType::COMPARE_NOTEQUAL:
      return Op::kNotEqual;
    case ExpressionType::COMPARE_LESSTHAN:
      return Op::kLess;
    case ExpressionType::COMPARE_LESSTHANOREQUALTO:
      return Op::kLessOrEqual;
    case ExpressionType::COMPARE_GREATERTHAN:
      return Op::kGreater;
    case ExpressionType::COMPARE_GREATERTHANOREQUALTO:
      return Op::kGreaterOrEqual;
    default:
      return std::nullopt;
  }
}

class PredicateTranslator {
 public:
  explicit PredicateTranslator(const Schema& schema) : schema_(schema) {}

  Predicate Translate(const Expression& condition) const {
    switch (condition.GetExpressionClass()) {
      case ExpressionClass::BOUND_CONJUNCTION: {
        std::vector<Predicate> parts;
        for (const auto& part : condition.Cast<duckdb::BoundConjunctionExpression>().GetChildren()) {
          parts.push_back(Translate(*part));
        }
        const bool is_and = condition.GetExpressionType() == ExpressionType::CONJUNCTION_AND;
        return is_and ? Predicate::And(std::move(parts)) : Predicate::Or(std::move(parts));
      }
      case ExpressionClass::BOUND_OPERATOR:
        return TranslateOperator(condition.Cast<duckdb::BoundOperatorExpression>());
      case ExpressionClass::BOUND_FUNCTION:
        return TranslateCall(condition.Cast<BoundFunctionExpression>());
      default:
        return Compare(condition, Op::kIn, Value::BOOLEAN(true));
    }
  }

 private:
  // The column, or the member of a struct at any depth, that the expression reads.
  const Field* FieldIn(const Expression& expression) const {
    if (expression.GetExpressionClass() == ExpressionClass::BOUND_REF) {
      return &schema_.fields.at(expression.Cast<duckdb::BoundReferenceExpression>().Index());
    }
    if (expression.GetExpressionClass() != ExpressionClass::BOUND_FUNCTION) return nullptr;
    const auto& call = expression.Cast<BoundFunctionExpression>();
    duckdb::idx_t member = 0;
    if (!duckdb::TryGetStructExtractChildIndex(call, member)) return nullptr;
    const Field* parent = FieldIn(*call.GetChildren()[0]);
    return parent != nullptr && parent->type.id() == LogicalTypeId::STRUCT ? &parent->children.at(member) : nullptr;
  }

  // Like `FieldIn`, for a primitive field that may be under a cast.
  const Field* ComparedField(const Expression& expression) const {
    const bool is_cast = duckdb::BoundCastExpression::IsCast(expression);
    const Field* field =
        FieldIn(is_cast ? duckdb::BoundCastExpression::Child(expression.Cast<BoundFunctionExpression>()) : expression);
    return field == nullptr || field->type.IsNested() ? nullptr : field;
  }

  Predicate Compare(const Expression& operand, Op op, const Value& constant) const {
    const Field* field = ComparedField(operand);
    if (field == nullptr || constant.type() != operand.GetReturnType()) return {};
    return constant.IsNull() ? Predicate::Or({}) : CompareAsType(*field, op, constant);
  }

  Predicate Compare(const Expression& left, ExpressionType comparison, const Expression& right) const {
    const Value* constant = ConstantIn(right);
    if (constant == nullptr) {
      return ConstantIn(left) == nullptr ? Predicate() : Compare(right, FlipComparisonExpression(comparison), left);
    }
    if (constant->IsNull() && comparison == ExpressionType::COMPARE_NOT_DISTINCT_FROM)
      return TestNull(left, Op::kIsNull);
    const auto op = OpOf(comparison);
    return op ? Compare(left, *op, *constant) : Predicate();
  }

  Predicate TestNull(const Expression& operand, Op op) const {
    const Field* field = FieldIn(operand);
    if (field == nullptr || field->type.IsNested()) return {};
    // Some writers count the NULLs of a struct's member without the rows in which the struct itself is NULL.
    const bool is_member = operand.GetExpressionClass() != ExpressionClass::BOUND_REF;
    return is_member && op == Op::kIsNull ? Predicate() : Predicate::On(field->id, op);
  }

  Predicate TestList(const duckdb::BoundOperatorExpression& list, bool negated) const {
    const auto& children = list.GetChildren();
    std::vector<Predicate> tests;
    std::vector<Value> values;
    FieldId field = kNewField;
    for (size_t i = 1; i < children.size(); ++i) {
      Predicate test = Compare(*children[0], negated ? ExpressionType::COMPARE_NOTEQUAL : ExpressionType::COMPARE_EQUAL,
                               *children[i]);
      if (test.op == Op::kIn) {
        field = test.field;
        values.push_back(std::move(test.values[0]));
      } else {
        tests.push_back(std::move(test));
      }
    }
    if (negated) return Predicate::And(std::move(tests));
    tests.push_back(Predicate::On(field, Op::kIn, std::move(values)));
    return Predicate::Or(std::move(tests));
  }

  Predicate TranslateOperator(const duckdb::BoundOperatorExpression& expression) const {
    if (expression.GetChildren().empty()) return {};
    const Expression& operand = *expression.GetChildren()[0];
    switch (expression.GetExpressionType()) {
      case ExpressionType::OPERATOR_IS_NULL:
        return TestNull(operand, Op::kIsNull);
      case ExpressionType::OPERATOR_IS_NOT_NULL:
        return TestNull(operand, Op::kIsNotNull);
      case ExpressionType::COMPARE_IN:
        return TestList(expression, false);
      case ExpressionType::COMPARE_NOT_IN:
        return TestList(expression, true);
      case ExpressionType::OPERATOR_NOT:
        return operand.GetExpressionType() == ExpressionType::COMPARE_IN
                   ? TestList(operand.Cast<duckdb::BoundOperatorExpression>(), true)
                   : Compare(operand, Op::kIn, Value::BOOLEAN(false));
      default:
        return {};
    }
  }

  Predicate TranslateCall(const BoundFunctionExpression& call) const {
    using Between = duckdb::BoundBetweenExpression;
    using Comparison = duckdb::BoundComparisonExpression;
    if (Comparison::IsComparison(call)) {
      return Compare(Comparison::Left(call), call.GetExpressionType(), Comparison::Right(call));
    }
    if (call.GetExpressionType() == ExpressionType::COMPARE_BETWEEN) {
      const Expression& input = Between::Input(call);
      return Predicate::And({Compare(input, Between::LowerComparisonType(call), Between::LowerBound(call)),
                             Compare(input, Between::UpperComparisonType(call), Between::UpperBound(call))});
    }
    const auto& name = call.Function().GetName();
    if (name == "prefix" || name == "starts_with" || name == "^@") return TestPrefix(call, "");
    if (name == "~~") return TestPrefix(call, "%_");
    return Compare(call, Op::kIn, Value::BOOLEAN(true));
  }

  Predicate TestPrefix(const BoundFunctionExpression& call, const char* wildcards) const {
    if (call.GetChildren().size() != 2) return {};
    const Field* field = FieldIn(*call.GetChildren()[0]);
    const Value* pattern = ConstantIn(*call.GetChildren()[1]);
    if (field == nullptr || field->type.id() != LogicalTypeId::VARCHAR || pattern == nullptr || pattern->IsNull()) {
      return {};
    }
    const std::string& text = duckdb::StringValue::Get(*pattern);
    const std::string prefix = text.substr(0, text.find_first_of(wildcards));
    return prefix.empty() ? Predicate() : Predicate::On(field->id, Op::kStartsWith, {Value(prefix)});
  }

  const Schema& schema_;
};

}  // namespace

Predicate ToPredicate(const Expression& condition, const Schema& schema) {
  return PredicateTranslator(schema).Translate(condition);
}

}  // namespace lakebed::sql
