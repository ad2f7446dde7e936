#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lakebed {

// Limits on one JSON text in a table's files.
inline constexpr int64_t kMaxJsonBytes = int64_t{1} << 30;
inline constexpr size_t kMaxJsonDepth = 256;

// A parsed value, or the absence of one. Valid until its parser parses again or is destroyed. Asking for a type that
// the value does not have throws kCorrupt, naming the source and the member.
class Json {
 public:
  Json() = default;

  // Neither absent nor null.
  explicit operator bool() const;
  bool IsObject() const;
  bool IsArray() const;
  bool IsString() const;
  bool IsBool() const;
  bool IsInt() const;

  // Absent when there is no such member, or this is itself absent or null. `key` must outlive the result.
  Json operator[](std::string_view key) const;
  // Both are empty for an absent or null value.
  std::vector<Json> Items() const;
  std::vector<std::pair<std::string_view, Json>> Members() const;

  std::string_view String() const;
  int64_t Int() const;
  int32_t Int32() const;
  double Double() const;
  bool Bool() const;
  // These accept an absent or null value.
  std::string StringOr(std::string_view fallback = "") const { return std::string(*this ? String() : fallback); }
  std::optional<int64_t> OptionalInt() const { return *this ? std::optional(Int()) : std::nullopt; }
  bool BoolOr(bool fallback) const { return *this ? Bool() : fallback; }

  // The value as JSON without spaces.
  std::string Dump() const;
  // A string's content, and the JSON of anything else.
  std::string Text() const { return IsString() ? std::string(String()) : Dump(); }
  // An object's members as `Text`, without the null ones.
  std::map<std::string, std::string> TextMap() const;

  // Throws kCorrupt: this value is not `expected`, such as "a string".
  [[noreturn]] void Reject(std::string_view expected) const;

 private:
  friend class JsonParser;
  friend struct JsonAccess;

  // A simdjson element, whose header is too slow to compile everywhere.
  std::array<uint64_t, 2> element_{};
  bool present_ = false;
  const std::string* source_ = nullptr;
  std::string_view key_;
};

// Keeps its buffers from one text to the next. One thread at a time.
class JsonParser {
 public:
  JsonParser();
  JsonParser(JsonParser&&) noexcept;
  JsonParser& operator=(JsonParser&&) noexcept;
  ~JsonParser();

  // Copies what it needs of `text`. Throws kCorrupt with `source`, the path of the file that the text came from.
  Json Parse(std::string_view text, std::string_view source);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The members or items as slices of `text`, to be carried over or parsed later. The slices are checked only loosely.
std::vector<std::pair<std::string, std::string_view>> SplitJsonObject(std::string_view text, std::string_view source);
std::vector<std::string_view> SplitJsonArray(std::string_view text, std::string_view source);

// Writes JSON without spaces, and places the commas.
class JsonWriter {
 public:
  JsonWriter& BeginObject() { return Open('{'); }
  JsonWriter& EndObject() { return Close('}'); }
  JsonWriter& BeginArray() { return Open('['); }
  JsonWriter& EndArray() { return Close(']'); }
  JsonWriter& Key(std::string_view key);

  // Bytes that are not UTF-8 become U+FFFD, so that the text can always be read back.
  JsonWriter& String(std::string_view value);
  JsonWriter& Int(int64_t value) { return Raw(std::to_string(value)); }
  JsonWriter& Bool(bool value) { return Raw(value ? "true" : "false"); }
  JsonWriter& Null() { return Raw("null"); }
  // A value that is JSON already.
  JsonWriter& Raw(std::string_view json);
  JsonWriter& StringMap(const std::map<std::string, std::string>& members);
  template <typename Strings>
  JsonWriter& StringArray(const Strings& items) {
    BeginArray();
    for (const auto& item : items) {
      String(item);
    }
    return EndArray();
  }
  // Ends one top-level value of a file that has one on each line.
  JsonWriter& EndLine();

  const std::string& text() const { return text_; }
  std::string Take();

 private:
  JsonWriter& Open(char bracket);
  JsonWriter& Close(char bracket);

  std::string text_;
  bool needs_comma_ = false;
};

// The string as a JSON value, with its quotes.
std::string JsonQuote(std::string_view value);

}  // namespace lakebed
