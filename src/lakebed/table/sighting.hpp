#pragma once

#include <functional>

namespace lakebed {

class Format;

// One format's first look at a path, which has cost at most one request.
struct Sighting {
  // Whether a table of that format is there. Asks the store again if the look did not tell.
  std::function<bool()> is_table;
  // Loads the head that the look showed into a format that was just opened there, as an earlier query would have. The
  // next `Format::Latest` still asks the store, but has little to read. May be empty.
  std::function<void(Format&)> preload;
};

}  // namespace lakebed
