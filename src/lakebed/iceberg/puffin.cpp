#include "lakebed/iceberg/puffin.hpp"

#include <utility>

#include "lakebed/iceberg/damage.hpp"
#include "lakebed/model/bitmap_codec.hpp"
#include "lakebed/model/sums.hpp"

namespace lakebed::iceberg {
namespace {

constexpr std::string_view kPuffinMagic = "PFA1";
constexpr int64_t kRowPositionFieldId = 2147483645;
// Up to this size, it is cheaper to allocate for a range than to ask whether the file has it.
constexpr int64_t kUncheckedBlobBytes = int64_t{16} << 20;

void AppendLittleEndian(std::string& bytes, uint32_t value) {
  for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(value >> shift);
}

bool IsPlausible(Storage& storage, const std::string& path, BlobRange range) {
  if (range.offset < 0 || range.size < 0 || range.size > kMaxBitmapBytes) return false;
  if (WrappingSum(range.offset, range.size) < 0) return false;
  return range.size <= kUncheckedBlobBytes || range.offset + range.size <= storage.Stat(path).value_or(FileInfo{}).size;
}

}  // namespace

RowSet ReadDeletionVector(Storage& storage, const std::string& path, BlobRange range, int64_t cardinality) {
  if (!IsPlausible(storage, path, range)) {
    ThrowDamaged(path, "it has no deletion vector of ", range.size, " bytes at offset ", range.offset);
  }
  std::string frame(range.size, '\0');
  storage.ReadAt(path, range.offset, frame);
  RowSet rows = DecodeFramedBitmap(frame, path);
  if (std::cmp_not_equal(rows.cardinality(), cardinality)) {
    ThrowDamaged(path, "a deletion vector has ", rows.cardinality(), " rows, and its manifest says ", cardinality);
  }
  return rows;
}

PuffinWriter::PuffinWriter() : bytes_(kPuffinMagic) { footer_.BeginObject().Key("blobs").BeginArray(); }

BlobRange PuffinWriter::Add(std::string_view data_file, const RowSet& rows) {
  const std::string frame = EncodeFramedBitmap(rows);
  const BlobRange range{static_cast<int64_t>(bytes_.size()), static_cast<int64_t>(frame.size())};
  bytes_ += frame;
  footer_.BeginObject().Key("type").String("deletion-vector-v1");
  footer_.Key("fields").BeginArray().Int(kRowPositionFieldId).EndArray();
  footer_.Key("snapshot-id").Int(-1).Key("sequence-number").Int(-1);
  footer_.Key("offset").Int(range.offset).Key("length").Int(range.size);
  footer_.Key("properties").BeginObject().Key("referenced-data-file").String(data_file);
  footer_.Key("cardinality").String(std::to_string(rows.cardinality())).EndObject().EndObject();
  return range;
}

std::string PuffinWriter::Finish() {
  const std::string footer =
      footer_.EndArray().Key("properties").StringMap({{"created-by", "Lakebed"}}).EndObject().Take();
  bytes_.append(kPuffinMagic).append(footer);
  AppendLittleEndian(bytes_, static_cast<uint32_t>(footer.size()));
  AppendLittleEndian(bytes_, 0);  // Flags: the footer is not compressed.
  return std::move(bytes_.append(kPuffinMagic));
}

}  // namespace lakebed::iceberg
