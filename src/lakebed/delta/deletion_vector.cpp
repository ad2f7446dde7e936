#include "lakebed/delta/deletion_vector.hpp"

#include <array>
#include <limits>

#include "duckdb/common/string_util.hpp"
#include "lakebed/delta/paths.hpp"
#include "lakebed/model/bitmap_codec.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::delta {
namespace {

constexpr std::string_view kZ85Digits =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
constexpr size_t kEncodedUuidSize = 20;
constexpr char kVectorFileVersion = 1;

[[noreturn]] void RejectDescriptor(const std::string& root, std::string_view problem) {
  throw Error(ErrorKind::kCorrupt, "The log of ", root, " is damaged: a deletion vector ", problem);
}

std::string DecodeZ85(std::string_view text, const std::string& root) {
  if (text.size() % 5 != 0) RejectDescriptor(root, "is not Z85");
  std::string bytes;
  for (; !text.empty(); text.remove_prefix(5)) {
    uint32_t word = 0;
    for (const char character : text.substr(0, 5)) {
      const size_t digit = kZ85Digits.find(character);
      if (digit == std::string_view::npos) RejectDescriptor(root, "is not Z85");
      word = word * 85 + digit;
    }
    for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(word >> shift);
  }
  return bytes;
}

std::string DashedUuid(std::string_view bytes) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string uuid;
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) uuid += '-';
    uuid += {kHexDigits[static_cast<uint8_t>(bytes[i]) >> 4], kHexDigits[bytes[i] & 15]};
  }
  return uuid;
}

RowSet ReadStoredVector(Storage& storage, const std::string& path, const VectorDescriptor& vector) {
  // A damaged size must not reserve much memory before the read fails.
  constexpr int64_t kTrustedSize = 16 << 20;
  const int64_t offset = vector.offset.value_or(1);
  if (offset < 0 || vector.size < 0 || vector.size > kMaxBitmapBytes ||
      (vector.size > kTrustedSize && storage.Stat(path).value_or(FileInfo{}).size < vector.size)) {
    throw Error(ErrorKind::kCorrupt, path, " is missing, or has no deletion vector of ", vector.size, " bytes at ",
                offset);
  }
  std::string frame(vector.size + kBitmapFrameBytes, '\0');
  storage.ReadAt(path, offset, frame);
  return DecodeFramedBitmap(frame, path);
}

}  // namespace

std::optional<std::string> VectorPath(const std::string& root, const VectorDescriptor& vector) {
  if (vector.storage_type == "i") return std::nullopt;
  if (vector.storage_type == "p") return PathOfUri(root, vector.location);
  if (vector.storage_type != "u") RejectDescriptor(root, Concat("has the storage type '", vector.storage_type, "'"));
  if (vector.location.size() < kEncodedUuidSize) RejectDescriptor(root, "has no UUID");
  const size_t prefix = vector.location.size() - kEncodedUuidSize;
  const std::string uuid = DashedUuid(DecodeZ85(vector.location.substr(prefix), root));
  return CanonicalPath(Concat(root, "/", vector.location.substr(0, prefix), "/deletion_vector_", uuid, ".bin"));
}

RowSet ReadVector(Storage& storage, const std::string& root, const VectorDescriptor& vector) {
  const std::optional<std::string> path = VectorPath(root, vector);
  const std::string source = path.value_or("the log of " + root);
  RowSet rows = path ? ReadStoredVector(storage, *path, vector)
                     : DecodeBitmapPayload(DecodeZ85(vector.location, root).substr(0, vector.size), source);
  if (rows.cardinality() != static_cast<uint64_t>(vector.cardinality)) {
    throw Error(ErrorKind::kCorrupt, "A deletion vector in ", source, " is damaged: it has ", rows.cardinality(),
                " rows, and the log says ", vector.cardinality);
  }
  return rows;
}

VectorDescriptor VectorFile::Add(const RowSet& rows) {
  if (bytes_.empty()) bytes_ += kVectorFileVersion;
  const auto offset = static_cast<int64_t>(bytes_.size());
  if (offset > std::numeric_limits<int32_t>::max()) {
    throw Error(ErrorKind::kUnsupported, "One commit's deletion vectors cannot exceed 2 GB. Delete in several steps.");
  }
  bytes_ += EncodeFramedBitmap(rows);
  return {.storage_type = "u",
          .offset = offset,
          .size = static_cast<int64_t>(bytes_.size()) - offset - kBitmapFrameBytes,
          .cardinality = static_cast<int64_t>(rows.cardinality())};
}

std::string VectorFile::Location(const std::string& uuid) {
  const std::string hex = duckdb::StringUtil::Replace(uuid, "-", "");
  std::string text;
  for (size_t start = 0; start < hex.size(); start += 8) {
    uint64_t word = std::stoul(hex.substr(start, 8), nullptr, 16);
    std::array<char, 5> digits{};
    for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit, word /= 85) *digit = kZ85Digits[word % 85];
    text.append(digits.data(), digits.size());
  }
  return text;
}

}  // namespace lakebed::delta
