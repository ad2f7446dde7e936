#pragma once

#include <roaring/roaring64map.hh>

namespace lakebed {

// Positions of rows in one data file, counted from 0 over all its physical rows.
using RowSet = roaring::Roaring64Map;

}  // namespace lakebed
