#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lakebed::iceberg {

enum class Codec : uint8_t { kNone, kDeflate, kGzip, kSnappy, kZstd };

// Compressed bytes may expand to the larger of these two.
inline constexpr size_t kAlwaysExpandableBytes = size_t{64} << 20;
inline constexpr size_t kMaxExpansion = 100;

// `kDeflate` has no header, and `kSnappy` ends in a CRC-32, as in Avro. Throws kCorrupt with `path`.
std::string Decompress(Codec codec, std::string_view bytes, std::string_view path);

std::string Deflate(std::string_view bytes);

}  // namespace lakebed::iceberg
