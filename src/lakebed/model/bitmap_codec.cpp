#include "lakebed/model/bitmap_codec.hpp"

#include <zlib.h>

#include <bit>
#include <cstring>
#include <memory>
#include <optional>

#include "lakebed/model/error.hpp"

namespace lakebed {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint32_t kPortableBitmapMagic = 1681511377;
constexpr uint32_t kEarlyBitmapMagic = 1681511376;

[[noreturn]] void RejectBitmap(std::string_view source, std::string_view reason) {
  throw Error(ErrorKind::kCorrupt, "A deletion vector in ", source, " is damaged: ", reason);
}

template <typename T>
T TakeBitmapNumber(std::string_view& bytes, std::string_view source) {
  if (bytes.size() < sizeof(T)) {
    RejectBitmap(source, "it is cut short");
  }
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  bytes.remove_prefix(sizeof(T));
  return value;
}

uint32_t BitmapChecksum(std::string_view payload) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(payload.data()), payload.size());
}

// CRoaring's reader only stays within the bytes; a bitmap that breaks its invariants would crash later.
size_t CheckedBucketSize(std::string_view bytes, std::string_view source) {
  const std::unique_ptr<roaring::api::roaring_bitmap_t, decltype(&roaring::api::roaring_bitmap_free)> bucket(
      roaring::api::roaring_bitmap_portable_deserialize_safe(bytes.data(), bytes.size()),
      &roaring::api::roaring_bitmap_free);
  const char* reason = nullptr;
  if (!bucket || !roaring::api::roaring_bitmap_internal_validate(bucket.get(), &reason)) {
    RejectBitmap(source, "it holds no valid bitmap");
  }
  return roaring::api::roaring_bitmap_portable_deserialize_size(bytes.data(), bytes.size());
}

// The rows of one 32-bit bitmap, moved up to the bucket `high`.
RowSet TakeBucket(std::string_view& bytes, uint32_t high, std::string_view source) {
  const size_t size = CheckedBucketSize(bytes, source);
  const uint64_t one = 1;
  std::string single(reinterpret_cast<const char*>(&one), sizeof(one));
  single.append(reinterpret_cast<const char*>(&high), sizeof(high)).append(bytes, 0, size);
  bytes.remove_prefix(size);
  return RowSet::readSafe(single.data(), single.size());
}

}  // namespace

std::string EncodeFramedBitmap(RowSet rows) {
  rows.runOptimize();
  rows.shrinkToFit();
  const size_t payload_size = sizeof(kPortableBitmapMagic) + rows.getSizeInBytes();
  std::string frame(payload_size + kBitmapFrameBytes, '\0');
  const auto put = [&](size_t offset, uint32_t number) { std::memcpy(frame.data() + offset, &number, sizeof(number)); };
  put(0, __builtin_bswap32(payload_size));
  put(4, kPortableBitmapMagic);
  rows.write(frame.data() + 8);
  put(4 + payload_size, __builtin_bswap32(BitmapChecksum(std::string_view(frame).substr(4, payload_size))));
  return frame;
}

RowSet DecodeFramedBitmap(std::string_view frame, std::string_view source) {
  const size_t size = __builtin_bswap32(TakeBitmapNumber<uint32_t>(frame, source));
  if (frame.size() != size + sizeof(uint32_t)) {
    RejectBitmap(source, "its length differs from the one that the table records");
  }
  const std::string_view payload = frame.substr(0, size);
  frame.remove_prefix(size);
  if (__builtin_bswap32(TakeBitmapNumber<uint32_t>(frame, source)) != BitmapChecksum(payload)) {
    RejectBitmap(source, "its checksum is wrong");
  }
  return DecodeBitmapPayload(payload, source);
}

RowSet DecodeBitmapPayload(std::string_view payload, std::string_view source) {
  const auto magic = TakeBitmapNumber<uint32_t>(payload, source);
  if (magic != kPortableBitmapMagic && magic != kEarlyBitmapMagic) {
    RejectBitmap(source, "its magic number is wrong");
  }
  const bool portable = magic == kPortableBitmapMagic;
  const uint64_t buckets =
      portable ? TakeBitmapNumber<uint64_t>(payload, source) : TakeBitmapNumber<uint32_t>(payload, source);
  RowSet rows;
  std::optional<uint32_t> previous;
  for (uint64_t i = 0; i < buckets; ++i) {
    // The early layout has each bitmap's length where the portable one has its key.
    const auto number = TakeBitmapNumber<uint32_t>(payload, source);
    const uint32_t high = portable ? number : static_cast<uint32_t>(i);
    if (high >> 31 != 0 || previous >= high) {
      RejectBitmap(source, "its buckets are out of order");
    }
    previous = high;
    rows |= TakeBucket(payload, high, source);
  }
  return rows;
}

}  // namespace lakebed
