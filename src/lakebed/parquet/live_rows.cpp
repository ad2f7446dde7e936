#include "lakebed/parquet/live_rows.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "duckdb/common/types/selection_vector.hpp"

namespace lakebed::parquet {
namespace {

// Copying a run of these is several times as fast as counting.
constexpr auto kEveryRow = [] {
  std::array<duckdb::sel_t, STANDARD_VECTOR_SIZE> rows{};
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}();

}  // namespace

LiveRows::LiveRows(RowSet deleted, uint64_t row_count) : lists_live_(deleted.cardinality() > row_count / 2) {
  if (lists_live_) {
    RowSet live;
    live.addRange(0, row_count);
    live -= deleted;
    deleted = std::move(live);
  }
  listed_.resize(deleted.cardinality());
  deleted.toUint64Array(listed_.data());
}

std::span<const uint64_t> LiveRows::ListedIn(uint64_t first, uint64_t count) const {
  return {std::ranges::lower_bound(listed_, first), std::ranges::lower_bound(listed_, first + count)};
}

bool LiveRows::AnyIn(uint64_t first, uint64_t count) const {
  return ListedIn(first, count).size() != (lists_live_ ? 0 : count);
}

duckdb::idx_t LiveRows::Filter(duckdb::row_t first, duckdb::idx_t count, duckdb::SelectionVector& selection) {
  const auto listed = ListedIn(first, count);
  const duckdb::idx_t live = lists_live_ ? listed.size() : count - listed.size();
  // The selection arrives without a buffer, which stands for every row.
  if (live == count || live == 0) return live;
  selection.Initialize(STANDARD_VECTOR_SIZE);
  duckdb::sel_t* output = selection.data();
  if (lists_live_) {
    std::ranges::transform(listed, output, [&](uint64_t row) { return static_cast<duckdb::sel_t>(row - first); });
    return live;
  }
  const duckdb::sel_t* next = kEveryRow.data();
  for (const uint64_t row : listed) {
    const duckdb::sel_t* gap = kEveryRow.data() + (row - first);
    output = std::copy(next, gap, output);
    next = gap + 1;
  }
  std::copy(next, kEveryRow.data() + count, output);
  return live;
}

}  // namespace lakebed::parquet
