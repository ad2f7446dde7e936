#include "lakebed/iceberg/avro_schema.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "lakebed/iceberg/damage.hpp"
#include "lakebed/model/json.hpp"

namespace lakebed::iceberg {
namespace {

constexpr size_t kMaxAvroSchemaBytes = size_t{1} << 20;

bool TakesNoBytes(const AvroType& type) {
  return type.kind == AvroType::Kind::kNull || (type.kind == AvroType::Kind::kRecord && type.children.empty()) ||
         (type.kind == AvroType::Kind::kFixed && type.fixed_size == 0);
}

class AvroSchemaParser {
 public:
  using Kind = AvroType::Kind;

  AvroSchemaParser(std::deque<AvroType>& types, std::string_view path) : types_(types), path_(path) {
    for (const auto& [name, kind] : {std::pair{"null", Kind::kNull},
                                     {"boolean", Kind::kBoolean},
                                     {"int", Kind::kInteger},
                                     {"long", Kind::kInteger},
                                     {"float", Kind::kFloat},
                                     {"double", Kind::kDouble},
                                     {"bytes", Kind::kBytes},
                                     {"string", Kind::kBytes}}) {
      named_[name] = Add({.kind = kind});
    }
  }

  const AvroType* Parse(const Json& json) {
    if (json.IsString()) return Named(json.String());
    if (json.IsArray()) return Union(json);
    if (!json.IsObject()) json.Reject("an Avro type");
    if (!json["type"].IsString()) return Parse(json["type"]);
    const std::string_view kind = json["type"].String();
    if (kind == "array") return Collection(Kind::kArray, json["items"]);
    if (kind == "map") return Collection(Kind::kMap, json["values"]);
    if (kind == "record") return Define(json, Record(json));
    if (kind == "enum") return Define(json, Named("int"));
    if (kind == "fixed") {
      if (json["size"].Int32() < 0) json["size"].Reject("a size");
      return Define(json, Add({.kind = Kind::kFixed, .fixed_size = static_cast<size_t>(json["size"].Int32())}));
    }
    return Named(kind);
  }

 private:
  static std::string_view WithoutNamespace(std::string_view name) { return name.substr(name.rfind('.') + 1); }

  const AvroType* Add(AvroType type) {
    for (const AvroType::Child& child : type.children) type.depth = std::max(type.depth, child.type->depth + 1);
    if (type.depth > kMaxAvroDepth) ThrowDamaged(path_, "its schema nests more than ", kMaxAvroDepth, " levels deep");
    return &types_.emplace_back(std::move(type));
  }

  // A type gets its name once it is complete, so none can contain itself.
  const AvroType* Define(const Json& json, const AvroType* type) {
    named_.emplace(WithoutNamespace(json["name"].String()), type);
    return type;
  }

  const AvroType* Named(std::string_view name) const {
    const auto found = named_.find(WithoutNamespace(name));
    if (found == named_.end()) ThrowDamaged(path_, "its schema uses the undefined or recursive type ", JsonQuote(name));
    return found->second;
  }

  const AvroType* Union(const Json& json) {
    AvroType type{.kind = Kind::kUnion};
    for (const Json& branch : json.Items()) {
      type.children.push_back({Parse(branch)});
      if (type.children.back().type->kind == Kind::kUnion) ThrowDamaged(path_, "its schema has a union of unions");
    }
    return Add(std::move(type));
  }

  const AvroType* Collection(Kind kind, const Json& item_json) {
    const AvroType* item = Parse(item_json);
    if (TakesNoBytes(*item)) ThrowDamaged(path_, "its schema has a collection of empty values");
    return Add({.kind = kind, .children = {{item}}});
  }

  const AvroType* Record(const Json& json) {
    AvroType type{.kind = Kind::kRecord};
    for (const Json& field : json["fields"].Items()) {
      const AvroType* child = Parse(field["type"]);
      if (!TakesNoBytes(*child)) type.children.push_back({child, field["field-id"] ? field["field-id"].Int32() : -1});
    }
    return Add(std::move(type));
  }

  std::deque<AvroType>& types_;
  std::string_view path_;
  std::map<std::string_view, const AvroType*> named_;
};

}  // namespace

AvroSchema::AvroSchema(std::string_view json, std::string_view path) {
  if (json.size() > kMaxAvroSchemaBytes) ThrowDamaged(path, "its schema has more than ", kMaxAvroSchemaBytes, " bytes");
  JsonParser parser;
  root_ = AvroSchemaParser(types_, path).Parse(parser.Parse(json, path));
  if (root_->kind != AvroType::Kind::kRecord || root_->children.empty()) {
    ThrowDamaged(path, "its schema is not a record");
  }
}

}  // namespace lakebed::iceberg
