#pragma once

#include "lakebed/model/schema.hpp"
#include "lakebed/sql/grammar/syntax.hpp"

namespace lakebed::sql {

// The `LakeProperty` parts of a statement. Refuses a key that is given twice.
Properties PropertiesIn(const Syntax& syntax);

// The text of the `LakeComment` in it, or an empty one.
std::string CommentIn(const Syntax& syntax);

}  // namespace lakebed::sql
