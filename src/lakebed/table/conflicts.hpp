#pragma once

#include <memory>
#include <span>

#include "lakebed/table/draft.hpp"
#include "lakebed/table/transaction.hpp"

namespace lakebed {

struct RecordedRead {
  ReadCondition condition;
  // What the scan was planned for.
  std::shared_ptr<const TableMetadata> metadata;
};

// Moves the draft from its base onto `head`, which is null if the table is gone. Throws kConflict unless the
// transaction, run on `head`, would have read the same rows and made the same changes.
void Rebase(const Table& table, Draft& draft, std::span<const RecordedRead> reads, const SnapshotPtr& head);

}  // namespace lakebed
