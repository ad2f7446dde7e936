#pragma once

#include "lakebed/model/partition.hpp"
#include "lakebed/model/predicate.hpp"

namespace lakebed {

// Given a test of one column, a predicate on `target` that holds for the transformed value of every row that passes.
Predicate Project(const Predicate& test, const Transform& transform, FieldId target);

}  // namespace lakebed
