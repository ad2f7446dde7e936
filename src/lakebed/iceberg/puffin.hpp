#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lakebed/model/json.hpp"
#include "lakebed/model/row_set.hpp"
#include "lakebed/storage/storage.hpp"

namespace lakebed::iceberg {

// Where a deletion vector lies in its Puffin file. Its manifest entry records this, so readers need no footer.
struct BlobRange {
  int64_t offset = 0;
  int64_t size = 0;
};

// Throws kCorrupt with `path` unless the range holds a vector of `cardinality` rows.
RowSet ReadDeletionVector(Storage& storage, const std::string& path, BlobRange range, int64_t cardinality);

// Builds a Puffin file of deletion vectors in memory.
class PuffinWriter {
 public:
  PuffinWriter();

  BlobRange Add(std::string_view data_file, const RowSet& rows);
  std::string Finish();

 private:
  std::string bytes_;
  JsonWriter footer_;
};

}  // namespace lakebed::iceberg
