#pragma once

#include <cstddef>

#include "lakebed/model/schema.hpp"

namespace lakebed {

// Both shorten text to `length` code points and binary to `length` bytes, so that the result is still a bound. Other
// types and NULL pass through.
Value TruncateLowerBound(const Value& bound, size_t length);
// NULL when no shorter value is above the bound.
Value TruncateUpperBound(const Value& bound, size_t length);

}  // namespace lakebed
