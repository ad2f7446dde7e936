#include "lakebed/table/table.hpp"

#include "lakebed/model/error.hpp"

namespace lakebed {

SnapshotPtr Table::Latest(const std::string& branch) const {
  try {
    return format->Latest(branch);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kStorage || !is_dropped) {
      throw;
    }
  }
  // The second look tells real damage from a DROP or UNDROP that has ended meanwhile.
  return is_dropped() ? nullptr : format->Latest(branch);
}

}  // namespace lakebed
