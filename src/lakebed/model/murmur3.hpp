#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace lakebed {

// MurmurHash3 for x86, 32 bits, with seed 0: the hash of Iceberg's buckets.
inline uint32_t Murmur3(std::string_view bytes) {
  static_assert(std::endian::native == std::endian::little);
  const auto scramble = [](uint32_t block) { return std::rotl(block * 0xcc9e2d51U, 15) * 0x1b873593U; };
  uint32_t hash = 0;
  size_t offset = 0;
  for (; offset + 4 <= bytes.size(); offset += 4) {
    uint32_t block = 0;
    std::memcpy(&block, bytes.data() + offset, 4);
    hash = std::rotl(hash ^ scramble(block), 13) * 5 + 0xe6546b64U;
  }
  if (offset < bytes.size()) {
    uint32_t tail = 0;
    std::memcpy(&tail, bytes.data() + offset, bytes.size() - offset);
    hash ^= scramble(tail);
  }
  hash ^= static_cast<uint32_t>(bytes.size());
  hash = (hash ^ (hash >> 16)) * 0x85ebca6bU;
  hash = (hash ^ (hash >> 13)) * 0xc2b2ae35U;
  return hash ^ (hash >> 16);
}

}  // namespace lakebed
