#include "lakebed/storage/partition_path.hpp"

#include <cstdint>

namespace lakebed {
namespace {

constexpr size_t kMaxEscapedSize = 100;

// Bytes above ASCII are escaped too, because a JVM in the C locale cannot open such names.
std::string EscapedForDirectory(std::string_view text) {
  constexpr std::string_view kSpecial = "\"#%'*/:=?\\{}[]^<>|";
  constexpr std::string_view kHexDigits = "0123456789ABCDEF";
  std::string escaped;
  for (const char character : text) {
    if (escaped.size() >= kMaxEscapedSize) break;
    const auto byte = static_cast<uint8_t>(character);
    if (byte >= ' ' && byte < 0x7F && kSpecial.find(character) == std::string_view::npos) {
      escaped += character;
    } else {
      escaped += {'%', kHexDigits[byte >> 4], kHexDigits[byte & 0xF]};
    }
  }
  return escaped;
}

}  // namespace

std::string PartitionDirectory(std::string_view name, const std::optional<std::string>& value) {
  return EscapedForDirectory(name) + "=" + (value ? EscapedForDirectory(*value) : "__HIVE_DEFAULT_PARTITION__");
}

}  // namespace lakebed
