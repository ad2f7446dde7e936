#include "lakebed/iceberg/compression.hpp"

#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>

#include "lakebed/iceberg/damage.hpp"

namespace lakebed::iceberg {
namespace {

constexpr int kHeaderlessWindow = -MAX_WBITS;
constexpr int kGzipWindow = MAX_WBITS + 16;
constexpr int kZlibMemoryLevel = 8;
constexpr size_t kMaxZlibStep = size_t{1} << 30;

size_t ExpansionLimit(std::string_view bytes) { return std::max(kAlwaysExpandableBytes, bytes.size() * kMaxExpansion); }

[[noreturn]] void RefuseExpansion(std::string_view bytes, std::string_view path) {
  ThrowDamaged(path, bytes.size(), " compressed bytes expand to more than the limit of ", ExpansionLimit(bytes));
}

void GrowOutput(std::string& output, std::string_view bytes, std::string_view path) {
  const size_t limit = ExpansionLimit(bytes);
  if (output.size() >= limit) RefuseExpansion(bytes, path);
  const size_t wanted = std::max(output.size() * 2, bytes.size() * 4 + 1024);
  output.resize(wanted > limit / 2 ? limit : wanted);
}

Bytef* ZlibBytes(const char* bytes) { return reinterpret_cast<Bytef*>(const_cast<char*>(bytes)); }

std::string Inflate(std::string_view bytes, int window, std::string_view path) {
  z_stream stream{};
  if (inflateInit2(&stream, window) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);
  stream.next_in = ZlibBytes(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  std::string output;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    if (stream.total_out == output.size()) GrowOutput(output, bytes, path);
    stream.next_out = ZlibBytes(output.data() + stream.total_out);
    stream.avail_out = static_cast<uInt>(std::min(output.size() - stream.total_out, kMaxZlibStep));
    // With Z_FINISH, zlib keeps no window when the output fits.
    status = inflate(&stream, Z_FINISH);
    const bool needs_room = status == Z_BUF_ERROR && stream.avail_out == 0;
    if (status != Z_STREAM_END && !needs_room) ThrowDamaged(path, "its compressed data is invalid or cut short");
  }
  output.resize(stream.total_out);
  return output;
}

std::string Unzstd(std::string_view bytes, std::string_view path) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  ZSTD_outBuffer window{};
  std::string output;
  for (size_t pending = 1; pending != 0 || input.pos < input.size;) {
    if (window.pos == output.size()) GrowOutput(output, bytes, path);
    window.dst = output.data();
    window.size = output.size();
    pending = ZSTD_decompressStream(context.get(), &window, &input);
    const bool starved = pending != 0 && input.pos == input.size && window.pos < window.size;
    if (ZSTD_isError(pending) != 0 || starved) ThrowDamaged(path, "its zstd data is invalid or cut short");
  }
  output.resize(window.pos);
  return output;
}

std::string Unsnappy(std::string_view bytes, std::string_view path) {
  constexpr size_t kChecksumSize = 4;
  const std::string_view body = bytes.substr(0, bytes.size() - std::min(bytes.size(), kChecksumSize));
  std::string output;
  // Validating first bounds the size that the data claims: snappy expands about twentyfold at most.
  if (!snappy::IsValidCompressedBuffer(body.data(), body.size()) ||
      !snappy::Uncompress(body.data(), body.size(), &output)) {
    ThrowDamaged(path, "its snappy data is invalid or cut short");
  }
  uint32_t checksum = 0;
  for (const char byte : bytes.substr(body.size())) checksum = (checksum << 8) | static_cast<uint8_t>(byte);
  if (checksum != crc32_z(0, ZlibBytes(output.data()), output.size())) ThrowDamaged(path, "a checksum does not match");
  return output;
}

}  // namespace

std::string Decompress(Codec codec, std::string_view bytes, std::string_view path) {
  switch (codec) {
    case Codec::kDeflate:
      return Inflate(bytes, kHeaderlessWindow, path);
    case Codec::kGzip:
      return Inflate(bytes, kGzipWindow, path);
    case Codec::kSnappy:
      return Unsnappy(bytes, path);
    case Codec::kZstd:
      return Unzstd(bytes, path);
    case Codec::kNone:
      break;
  }
  return std::string(bytes);
}

std::string Deflate(std::string_view bytes) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kHeaderlessWindow, kZlibMemoryLevel, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> closer(&stream, deflateEnd);
  std::string output(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = ZlibBytes(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = ZlibBytes(output.data());
  stream.avail_out = static_cast<uInt>(output.size());
  deflate(&stream, Z_FINISH);
  output.resize(stream.total_out);
  return output;
}

}  // namespace lakebed::iceberg
