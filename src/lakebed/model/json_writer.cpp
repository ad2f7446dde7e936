#include <utility>

#include "lakebed/model/json.hpp"
#include "utf8proc_wrapper.hpp"

namespace lakebed {
namespace {

// How many bytes the character at the start of `text` has; none if it is not UTF-8.
size_t ValidCharacterSize(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  return size <= text.size() && duckdb::Utf8Proc::IsValid(text.data(), size) ? size : 0;
}

}  // namespace

JsonWriter& JsonWriter::Key(std::string_view key) {
  String(key);
  text_ += ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::String(std::string_view value) {
  Raw("\"");
  size_t copied = 0;
  for (size_t i = 0; i < value.size(); ++i) {
    const auto byte = static_cast<unsigned char>(value[i]);
    if (byte >= 0x20 && byte < 0x80 && byte != '"' && byte != '\\') {
      continue;
    }
    if (const size_t size = byte >= 0x80 ? ValidCharacterSize(value.substr(i)) : 0; size > 0) {
      i += size - 1;
      continue;
    }
    text_.append(value, copied, i - copied);
    copied = i + 1;
    if (byte >= 0x80) {
      text_ += "\\ufffd";
    } else if (byte >= 0x20) {
      text_ += {'\\', value[i]};
    } else {
      constexpr std::string_view kHex = "0123456789abcdef";
      text_ += {'\\', 'u', '0', '0', kHex[byte >> 4], kHex[byte & 15]};
    }
  }
  text_.append(value, copied);
  text_ += '"';
  return *this;
}

JsonWriter& JsonWriter::Raw(std::string_view json) {
  if (std::exchange(needs_comma_, true)) {
    text_ += ',';
  }
  text_ += json;
  return *this;
}

JsonWriter& JsonWriter::StringMap(const std::map<std::string, std::string>& members) {
  BeginObject();
  for (const auto& [key, value] : members) {
    Key(key).String(value);
  }
  return EndObject();
}

JsonWriter& JsonWriter::EndLine() {
  text_ += '\n';
  needs_comma_ = false;
  return *this;
}

std::string JsonWriter::Take() {
  needs_comma_ = false;
  return std::exchange(text_, {});
}

JsonWriter& JsonWriter::Open(char bracket) {
  Raw({&bracket, 1});
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::Close(char bracket) {
  text_ += bracket;
  needs_comma_ = true;
  return *this;
}

std::string JsonQuote(std::string_view value) { return JsonWriter().String(value).Take(); }

}  // namespace lakebed
