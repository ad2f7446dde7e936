#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lakebed/model/row_set.hpp"

// The bytes of a deletion vector, which Delta's files and Iceberg's Puffin blobs share. The payload is a magic number
// and a portable 64-bit Roaring bitmap. Its frame is the payload's length before it and its CRC-32 after it.
namespace lakebed {

inline constexpr int64_t kBitmapFrameBytes = 8;
inline constexpr int64_t kMaxBitmapBytes = int64_t{1} << 30;

std::string EncodeFramedBitmap(RowSet rows);

// Both throw kCorrupt with `source`, the path of the file that the bytes came from.
RowSet DecodeFramedBitmap(std::string_view frame, std::string_view source);
// Also reads the layout of early Delta writers.
RowSet DecodeBitmapPayload(std::string_view payload, std::string_view source);

}  // namespace lakebed
