#include "lakebed/model/predicate.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace lakebed {
namespace {

Predicate Constant(Predicate::Op op) {
  Predicate predicate;
  predicate.op = op;
  return predicate;
}

Predicate Connect(Predicate::Op op, Predicate::Op neutral, Predicate::Op decisive, std::vector<Predicate> children) {
  Predicate result = Constant(op);
  for (Predicate& child : children) {
    if (child.op == decisive) return Constant(decisive);
    if (child.op == op) {
      std::ranges::move(child.children, std::back_inserter(result.children));
    } else if (child.op != neutral) {
      result.children.push_back(std::move(child));
    }
  }
  if (result.children.empty()) return Constant(neutral);
  if (result.children.size() == 1) return std::move(result.children[0]);
  return result;
}

}  // namespace

Predicate Predicate::On(FieldId field, Op op, std::vector<Value> values) {
  if (op == Op::kIn) {
    if (values.empty()) return Constant(Op::kFalse);
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
  }
  return {op, field, std::move(values), {}};
}

Predicate Predicate::And(std::vector<Predicate> children) {
  return Connect(Op::kAnd, Op::kTrue, Op::kFalse, std::move(children));
}

Predicate Predicate::Or(std::vector<Predicate> children) {
  return Connect(Op::kOr, Op::kFalse, Op::kTrue, std::move(children));
}

}  // namespace lakebed
