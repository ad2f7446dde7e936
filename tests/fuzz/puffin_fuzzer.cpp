// Reads deletion vectors from the input as a Puffin file: where its own bytes say that the first one is, with and
// without a mended checksum, and at a range that its last bytes make up, as a damaged manifest would.

#include <zlib.h>

#include <cstring>
#include <string>

#include "fuzzing.hpp"
#include "lakebed/iceberg/puffin.hpp"
#include "lakebed/model/bitmap_codec.hpp"
#include "support/memory_storage.hpp"

namespace lakebed::fuzz {
namespace {

constexpr size_t kMagicBytes = 4;
constexpr uint64_t kMostRowsCompared = uint64_t{1} << 22;

void Read(const std::string& file, iceberg::BlobRange range, int64_t cardinality) {
  test::MemoryStorage storage;
  storage.Write(kPath, file);
  RowSet rows;
  if (!Accepts([&] { rows = iceberg::ReadDeletionVector(storage, kPath, range, cardinality); })) return;
  if (rows.cardinality() > kMostRowsCompared) return;
  iceberg::PuffinWriter writer;
  const iceberg::BlobRange written = writer.Add("data", rows);
  storage.Replace(kPath, writer.Finish());
  Require(iceberg::ReadDeletionVector(storage, kPath, written, cardinality) == rows,
          "A vector changed when it was written again.");
}

void ReadFirstVector(std::string file) {
  uint32_t length = 0;
  std::memcpy(&length, file.data() + kMagicBytes, sizeof(length));
  length = __builtin_bswap32(length);
  const iceberg::BlobRange range{kMagicBytes, length + kBitmapFrameBytes};
  Read(file, range, 0);
  if (kMagicBytes + range.size > file.size()) return;

  char* payload = file.data() + kMagicBytes + sizeof(length);
  const uint32_t checksum = __builtin_bswap32(crc32_z(0, reinterpret_cast<const Bytef*>(payload), length));
  std::memcpy(payload + length, &checksum, sizeof(checksum));
  int64_t cardinality = 0;
  Accepts([&] { cardinality = static_cast<int64_t>(DecodeBitmapPayload({payload, length}, kPath).cardinality()); });
  Read(file, range, cardinality);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  iceberg::BlobRange range;
  if (size < sizeof(range)) return 0;
  std::memcpy(&range, data + size - sizeof(range), sizeof(range));
  Read(std::string(TextOf(data, size)), range, 1);
  ReadFirstVector(std::string(TextOf(data, size)));
  return 0;
}

}  // namespace lakebed::fuzz
