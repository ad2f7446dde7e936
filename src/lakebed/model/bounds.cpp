#include "lakebed/model/bounds.hpp"

#include <array>
#include <string>
#include <string_view>

#include "utf8proc_wrapper.hpp"

namespace lakebed {
namespace {

constexpr int32_t kFirstSurrogate = 0xD800;
constexpr int32_t kAfterSurrogates = 0xE000;
constexpr int32_t kLastCodePoint = 0x10FFFF;

bool ContinuesCodePoint(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) == 0x80; }

std::string_view FirstCodePoints(std::string_view text, size_t count) {
  for (size_t end = 0; end < text.size(); ++end) {
    if (!ContinuesCodePoint(text[end]) && count-- == 0) return text.substr(0, end);
  }
  return text;
}

Value TextAfterPrefix(std::string prefix) {
  while (!prefix.empty()) {
    size_t last = prefix.size() - 1;
    while (last > 0 && ContinuesCodePoint(prefix[last])) --last;
    int size = 0;
    int32_t next = duckdb::Utf8Proc::UTF8ToCodepoint(&prefix[last], size, prefix.size() - last) + 1;
    prefix.resize(last);
    if (next > kLastCodePoint) continue;
    std::array<char, 4> encoded{};
    duckdb::Utf8Proc::CodepointToUtf8(next == kFirstSurrogate ? kAfterSurrogates : next, size, encoded.data());
    return Value(prefix.append(encoded.data(), size));
  }
  return Value(LogicalType::VARCHAR);
}

Value BytesAfterPrefix(std::string prefix) {
  while (!prefix.empty() && prefix.back() == '\xFF') prefix.pop_back();
  if (prefix.empty()) return Value(LogicalType::BLOB);
  prefix.back() = static_cast<char>(static_cast<uint8_t>(prefix.back()) + 1);
  return Value::BLOB_RAW(prefix);
}

}  // namespace

Value TruncateLowerBound(const Value& bound, size_t length) {
  if (bound.IsNull()) return bound;
  switch (bound.type().id()) {
    case LogicalTypeId::VARCHAR:
      return Value(FirstCodePoints(duckdb::StringValue::Get(bound), length));
    case LogicalTypeId::BLOB:
      return Value::BLOB_RAW(duckdb::StringValue::Get(bound).substr(0, length));
    default:
      return bound;
  }
}

Value TruncateUpperBound(const Value& bound, size_t length) {
  const bool is_text = bound.type().id() == LogicalTypeId::VARCHAR;
  if (bound.IsNull() || (!is_text && bound.type().id() != LogicalTypeId::BLOB)) return bound;
  const std::string_view whole = duckdb::StringValue::Get(bound);
  const std::string_view prefix = is_text ? FirstCodePoints(whole, length) : whole.substr(0, length);
  if (prefix.size() == whole.size()) return bound;
  return is_text ? TextAfterPrefix(std::string(prefix)) : BytesAfterPrefix(std::string(prefix));
}

}  // namespace lakebed
