#include "lakebed/model/json.hpp"

#include <simdjson.h>

#include <bit>
#include <limits>

#include "lakebed/model/error.hpp"

namespace lakebed {

struct JsonAccess {
  using Element = simdjson::dom::element;

  static Element Of(const Json& json) { return std::bit_cast<Element>(json.element_); }

  static Json Child(const Json& parent, std::string_view key, const Element* element) {
    Json child;
    child.source_ = parent.source_;
    child.key_ = key;
    if (element != nullptr) {
      child.element_ = std::bit_cast<std::array<uint64_t, 2>>(*element);
      child.present_ = true;
    }
    return child;
  }

  template <typename T>
  static T As(const Json& json, std::string_view expected) {
    T value{};
    if (!json.present_ || Of(json).get(value) != simdjson::SUCCESS) {
      json.Reject(expected);
    }
    return value;
  }
};

namespace {

void CheckJson(simdjson::error_code error, std::string_view source) {
  if (error == simdjson::DEPTH_ERROR) {
    throw Error(ErrorKind::kCorrupt, source, " has JSON that is nested more than ", kMaxJsonDepth, " levels deep");
  }
  if (error == simdjson::CAPACITY) {
    throw Error(ErrorKind::kCorrupt, source, " has a JSON text of more than ", kMaxJsonBytes, " bytes");
  }
  if (error != simdjson::SUCCESS) {
    throw Error(ErrorKind::kCorrupt, source, " is damaged: it is not valid JSON (", simdjson::error_message(error),
                ")");
  }
}

// A lazily parsed copy of a text, whose values can be traced back to the original.
class LazyJson {
 public:
  LazyJson(std::string_view text, std::string_view source) : text_(text), source_(source), padded_(text) {
    document_ = Checked(parser_.iterate(padded_));
  }

  simdjson::ondemand::document& document() { return document_; }

  template <typename T>
  T Checked(simdjson::simdjson_result<T> result) const {
    CheckJson(result.error(), source_);
    return std::move(result).value_unsafe();
  }

  std::string_view Slice(simdjson::ondemand::value value) const {
    const std::string_view raw = Checked(value.raw_json());
    return text_.substr(raw.data() - padded_.data(), raw.find_last_not_of(" \t\r\n") + 1);
  }

  void CheckEnd() const { CheckJson(document_.at_end() ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT, source_); }

 private:
  std::string_view text_;
  std::string_view source_;
  simdjson::padded_string padded_;
  simdjson::ondemand::parser parser_{kMaxJsonBytes};
  simdjson::ondemand::document document_;
};

}  // namespace

Json::operator bool() const { return present_ && !JsonAccess::Of(*this).is_null(); }
bool Json::IsObject() const { return present_ && JsonAccess::Of(*this).is_object(); }
bool Json::IsArray() const { return present_ && JsonAccess::Of(*this).is_array(); }
bool Json::IsString() const { return present_ && JsonAccess::Of(*this).is_string(); }
bool Json::IsBool() const { return present_ && JsonAccess::Of(*this).is_bool(); }
bool Json::IsInt() const { return present_ && JsonAccess::Of(*this).is_int64(); }

Json Json::operator[](std::string_view key) const {
  simdjson::dom::element member;
  const bool found =
      *this && JsonAccess::As<simdjson::dom::object>(*this, "an object").at_key(key).get(member) == simdjson::SUCCESS;
  return JsonAccess::Child(*this, key, found ? &member : nullptr);
}

std::vector<Json> Json::Items() const {
  std::vector<Json> items;
  if (*this) {
    const auto array = JsonAccess::As<simdjson::dom::array>(*this, "an array");
    items.reserve(array.size());
    for (const simdjson::dom::element item : array) {
      items.push_back(JsonAccess::Child(*this, key_, &item));
    }
  }
  return items;
}

std::vector<std::pair<std::string_view, Json>> Json::Members() const {
  std::vector<std::pair<std::string_view, Json>> members;
  if (*this) {
    const auto object = JsonAccess::As<simdjson::dom::object>(*this, "an object");
    members.reserve(object.size());
    for (const auto member : object) {
      members.emplace_back(member.key, JsonAccess::Child(*this, member.key, &member.value));
    }
  }
  return members;
}

std::string_view Json::String() const { return JsonAccess::As<std::string_view>(*this, "a string"); }
int64_t Json::Int() const { return JsonAccess::As<int64_t>(*this, "an integer"); }
double Json::Double() const { return JsonAccess::As<double>(*this, "a number"); }
bool Json::Bool() const { return JsonAccess::As<bool>(*this, "true or false"); }

int32_t Json::Int32() const {
  const int64_t value = Int();
  if (!std::in_range<int32_t>(value)) {
    Reject("a 32-bit integer");
  }
  return static_cast<int32_t>(value);
}

std::string Json::Dump() const { return present_ ? simdjson::minify(JsonAccess::Of(*this)) : "null"; }

std::map<std::string, std::string> Json::TextMap() const {
  std::map<std::string, std::string> members;
  for (const auto& [key, value] : Members()) {
    if (value) {
      members.insert_or_assign(std::string(key), value.Text());
    }
  }
  return members;
}

void Json::Reject(std::string_view expected) const {
  const std::string what = key_.empty() ? "its content" : Concat("\"", key_, "\"");
  throw Error(ErrorKind::kCorrupt, source_ != nullptr ? *source_ : "A table file", " is damaged: ", what,
              present_ ? " is not " : " is missing, and should be ", expected);
}

struct JsonParser::State {
  simdjson::dom::parser parser{kMaxJsonBytes};
  std::string source;
};

JsonParser::JsonParser() : state_(std::make_unique<State>()) {
  CheckJson(state_->parser.allocate(0, kMaxJsonDepth), "");
}
JsonParser::JsonParser(JsonParser&&) noexcept = default;
JsonParser& JsonParser::operator=(JsonParser&&) noexcept = default;
JsonParser::~JsonParser() = default;

Json JsonParser::Parse(std::string_view text, std::string_view source) {
  state_->source = source;
  simdjson::dom::element element;
  CheckJson(text.empty() ? simdjson::EMPTY : state_->parser.parse(text.data(), text.size()).get(element), source);
  Json root;
  root.source_ = &state_->source;
  return JsonAccess::Child(root, "", &element);
}

std::vector<std::pair<std::string, std::string_view>> SplitJsonObject(std::string_view text, std::string_view source) {
  LazyJson json(text, source);
  std::vector<std::pair<std::string, std::string_view>> members;
  for (auto member : json.Checked(json.document().get_object())) {
    std::string key(json.Checked(member.unescaped_key()));
    members.emplace_back(std::move(key), json.Slice(json.Checked(member.value())));
  }
  json.CheckEnd();
  return members;
}

std::vector<std::string_view> SplitJsonArray(std::string_view text, std::string_view source) {
  LazyJson json(text, source);
  std::vector<std::string_view> items;
  for (auto item : json.Checked(json.document().get_array())) {
    items.push_back(json.Slice(json.Checked<simdjson::ondemand::value>(item)));
  }
  json.CheckEnd();
  return items;
}

}  // namespace lakebed
