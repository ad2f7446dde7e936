#pragma once

#include "lakebed/model/predicate.hpp"

namespace lakebed::sql {

// A predicate for comparing the field, cast to the constant's type, with the constant, which is not NULL.
Predicate CompareAsType(const Field& field, Predicate::Op op, const Value& constant);

}  // namespace lakebed::sql
