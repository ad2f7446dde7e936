// Reads the input as a bare bitmap, as a Delta file of deletion vectors, and as a vector within a Delta log.

#include <string>

#include "fuzzing.hpp"
#include "lakebed/delta/deletion_vector.hpp"
#include "lakebed/model/bitmap_codec.hpp"
#include "support/memory_storage.hpp"

namespace lakebed::fuzz {
namespace {

constexpr uint64_t kMostRowsCompared = uint64_t{1} << 22;

void CheckPayload(std::string_view payload) {
  RowSet rows;
  if (!Accepts([&] { rows = DecodeBitmapPayload(payload, kPath); }) || rows.cardinality() > kMostRowsCompared) return;
  Require(DecodeFramedBitmap(EncodeFramedBitmap(rows), kPath) == rows, "A vector changed when it was written again.");
  const RowSet other = RowSet::bitmapOf(3, uint64_t{0}, uint64_t{70'000}, uint64_t{1} << 33);
  Require(((rows | other) - other) == (rows - other), "An accepted vector is inconsistent.");
}

void CheckDelta(std::string_view bytes) {
  test::MemoryStorage storage;
  storage.Write(kPath, bytes);
  const auto size = static_cast<int64_t>(bytes.size());
  for (const delta::VectorDescriptor& vector : {
           delta::VectorDescriptor{"p", kPath, 1, size - 1 - kBitmapFrameBytes, 1},
           delta::VectorDescriptor{"i", bytes, std::nullopt, size / 5 * 4, 1},
           delta::VectorDescriptor{"u", bytes, 1, size, 1},
       }) {
    Accepts([&] { delta::ReadVector(storage, "/table", vector); }, vector.storage_type == "u" ? "" : "/table");
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // A file starts with a version and the first vector's length, and a checksum follows that vector.
  constexpr size_t kBefore = 5;
  constexpr size_t kAfter = 4;
  const std::string_view bytes = TextOf(data, size);
  if (size >= kBefore + kAfter) CheckPayload(bytes.substr(kBefore, size - kBefore - kAfter));
  CheckDelta(bytes);
  return 0;
}

}  // namespace lakebed::fuzz
