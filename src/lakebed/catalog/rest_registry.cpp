#include "lakebed/catalog/rest_registry.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "lakebed/catalog/names.hpp"
#include "lakebed/catalog/rest_session.hpp"
#include "lakebed/model/json.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed {
namespace {

constexpr size_t kMostSchemaLevels = 16;

std::string EncodeSchema(const std::string& schema) {
  std::string encoded;
  for (const std::string& level : LevelsOf(schema)) {
    encoded += (encoded.empty() ? "" : "%1F") + UrlEncode(level);
  }
  return encoded;
}

std::string SchemaUrl(const std::string& schema) { return "/namespaces/" + EncodeSchema(schema); }
std::string TableUrl(const TableName& name) { return SchemaUrl(name.schema) + "/tables/" + UrlEncode(name.table); }

JsonWriter& WriteIdentifier(JsonWriter& json, const TableName& name) {
  json.BeginObject().Key("namespace").StringArray(LevelsOf(name.schema));
  return json.Key("name").String(name.table).EndObject();
}

void WriteTableChange(JsonWriter& json, const PreparedCommit& commit) {
  WriteIdentifier(json.BeginObject().Key("identifier"), RegistryEntry::NameIn(commit));
  json.Key("requirements").Raw(commit.requirements).Key("updates").Raw(commit.updates).EndObject();
}

class RestRegistry : public Registry {
 public:
  RestRegistry(Runtime& runtime, const CatalogOptions& options) : runtime_(runtime), session_(runtime, options) {}

  std::vector<std::string> ListSchemas() override {
    std::set<std::string> schemas;
    std::vector<std::string> parents = {""};
    for (size_t depth = 1; depth <= kMostSchemaLevels && !parents.empty(); ++depth) {
      std::vector<std::vector<std::string>> children(parents.size());
      const auto list = [&](size_t index) { children[index] = ChildrenOf(parents[index]); };
      runtime_.ParallelFor(parents.size(), list, /*waits=*/true);
      parents.clear();
      for (const std::vector<std::string>& siblings : children) {
        for (const std::string& schema : siblings) {
          // A server without nesting may ignore the parent, and list the top level again.
          if (schemas.insert(schema).second) {
            parents.push_back(schema);
          }
        }
      }
    }
    return {schemas.begin(), schemas.end()};
  }

  bool HasSchema(const std::string& schema) override {
    return Fetch("look for schema " + schema, SchemaUrl(schema)).has_value();
  }

  bool CreateSchema(const std::string& schema) override {
    JsonWriter json;
    json.BeginObject().Key("namespace").StringArray(LevelsOf(schema)).Key("properties").StringMap({}).EndObject();
    return Apply("create schema " + schema, "POST", "/namespaces", json.Take(), /*may_be_missing=*/false);
  }

  bool DropSchema(const std::string& schema) override {
    return Apply("drop schema " + schema, "DELETE", SchemaUrl(schema)) || !HasSchema(schema);
  }

  std::vector<std::string> ListTables(const std::string& schema) override {
    std::vector<std::string> tables;
    VisitPages("list the tables of " + schema, SchemaUrl(schema) + "/tables?", "identifiers",
               [&](const Json& identifier) { tables.emplace_back(identifier["name"].String()); });
    return tables;
  }

  std::optional<Registration::Pointer> Load(const TableName& name) override {
    const std::optional<std::string> body = Fetch("load table " + name.ToString(), TableUrl(name));
    if (!body) {
      return std::nullopt;
    }
    TableReply table = Accept(*body, name, /*is_staged=*/false);
    return Registration::Pointer{std::move(table.metadata_path), std::move(table.metadata)};
  }

  bool TakesUpdates() const override { return true; }

  std::string Reserve(const TableName& name, const std::string& location) override {
    std::string folder = Stage(name, location);
    if (!location.empty()) {
      return folder;
    }
    // The server's choice will not do if the next table of this name would get it too, since a purge would take both.
    if (!folder.ends_with("/" + name.table)) {
      if (std::string second = Stage(name, ""); second != folder) {
        return second;
      }
    }
    return Stage(name, UniqueFolder(runtime_, std::string(ParentOf(folder)), name.table));
  }

  bool Register(const TableName& name, const std::string& metadata_path) override {
    const std::string body =
        JsonWriter().StringMap({{"name", name.table}, {"metadata-location", metadata_path}}).Take();
    return Apply("register table " + name.ToString(), "POST", SchemaUrl(name.schema) + "/register", body,
                 /*may_be_missing=*/false);
  }

  bool Rename(const TableName& from, const TableName& to) override {
    JsonWriter json;
    WriteIdentifier(json.BeginObject().Key("source"), from);
    WriteIdentifier(json.Key("destination"), to).EndObject();
    return Apply(Concat("rename table ", from.ToString(), " to ", to.ToString()), "POST", "/tables/rename",
                 json.Take());
  }

  bool Unregister(const TableName& name) override {
    return Apply("drop table " + name.ToString(), "DELETE", TableUrl(name) + "?purgeRequested=false");
  }

  bool IsAtomicAcrossTables() const override { return true; }

  Outcome Publish(std::span<const PreparedCommit* const> commits) override {
    const TableName& first = RegistryEntry::NameIn(*commits.front());
    JsonWriter json;
    if (commits.size() == 1) {
      WriteTableChange(json, *commits.front());
    } else {
      json.BeginObject().Key("table-changes").BeginArray();
      for (const PreparedCommit* commit : commits) {
        WriteTableChange(json, *commit);
      }
      json.EndArray().EndObject();
    }
    const RestReply reply =
        session_.Send("POST", commits.size() == 1 ? TableUrl(first) : "/transactions/commit", json.Take());
    if (reply.Succeeded()) {
      return Outcome::kPublished;
    }
    if (reply.in_doubt) {
      return Outcome::kUnknown;
    }
    const auto is_gone = [&](const PreparedCommit* commit) {
      return !commit->base_path.empty() && !Load(RegistryEntry::NameIn(*commit));
    };
    if (reply.status == 409 || (reply.status == 404 && std::ranges::any_of(commits, is_gone))) {
      return Outcome::kLost;
    }
    const auto created = std::ranges::find(commits, "", &PreparedCommit::base_path);
    if (reply.status == 404 && commits.size() > 1 && created != commits.end()) {
      throw Error(ErrorKind::kUnsupported, "The REST catalog at ", session_.address(), " cannot create table ",
                  RegistryEntry::NameIn(**created).ToString(),
                  " in a transaction that changes several tables. Nothing was committed; create it first.");
    }
    session_.Fail(commits.size() == 1 ? "commit to table " + first.ToString() : "commit to several tables at once",
                  reply);
  }

 private:
  struct TableReply {
    std::string metadata_path;
    std::string metadata;
    std::string folder;
  };

  std::string Source() const { return "The reply from " + session_.address(); }

  // Nothing for a 404.
  std::optional<std::string> Fetch(const std::string& action, const std::string& url) {
    RestReply reply = session_.Send("GET", url);
    if (!reply.Succeeded() && reply.status != 404) {
      session_.Fail(action, reply);
    }
    return reply.Succeeded() ? std::optional(std::move(reply.body)) : std::nullopt;
  }

  bool Apply(const std::string& action, const std::string& method, const std::string& url, std::string_view body = "",
             bool may_be_missing = true) {
    const RestReply reply = session_.Send(method, url, body);
    if (reply.in_doubt) {
      throw ReplyWasLost();
    }
    if (!reply.Succeeded() && reply.status != 409 && !(reply.status == 404 && may_be_missing)) {
      session_.Fail(action, reply);
    }
    return reply.Succeeded();
  }

  // `url` ends where a parameter can follow.
  void VisitPages(const std::string& action, const std::string& url, std::string_view member,
                  const std::function<void(const Json&)>& visit) {
    JsonParser parser;
    std::set<std::string> seen;
    for (std::string token; seen.insert(token).second;) {
      // Without a token the server sends everything at once, if it will.
      const std::string page_url =
          token.empty() ? url.substr(0, url.size() - 1) : url + "pageToken=" + UrlEncode(token);
      const std::optional<std::string> body = Fetch(action, page_url);
      if (!body) {
        return;
      }
      const Json page = parser.Parse(*body, Source());
      std::ranges::for_each(page[member].Items(), visit);
      token = page["next-page-token"].StringOr();
      if (token.empty()) {
        return;
      }
    }
    throw Error(ErrorKind::kStorage, "Cannot ", action, ": the pages from ", session_.address(), " go in a circle.");
  }

  std::vector<std::string> ChildrenOf(const std::string& parent) {
    std::vector<std::string> children;
    const auto add = [&](const Json& levels) {
      std::string schema;
      for (const Json& level : levels.Items()) {
        schema.append(schema.empty() ? "" : ".").append(level.String());
      }
      children.push_back(std::move(schema));
    };
    VisitPages("list the schemas", parent.empty() ? "/namespaces?" : "/namespaces?parent=" + EncodeSchema(parent) + "&",
               "namespaces", add);
    return children;
  }

  // Asks where a new table would lie, and for the credentials to write there. The commit that creates the table
  // brings its real schema.
  std::string Stage(const TableName& name, const std::string& location) {
    JsonWriter json;
    json.BeginObject().Key("name").String(name.table).Key("stage-create").Bool(true);
    if (!location.empty()) {
      json.Key("location").String(location);
    }
    json.Key("schema").Raw(R"({"type":"struct","schema-id":0,"fields":[]})").EndObject();
    const RestReply reply = session_.Send("POST", SchemaUrl(name.schema) + "/tables", json.Take());
    if (reply.status == 409) {
      throw TableExists(name);
    }
    if (!reply.Succeeded()) {
      session_.Fail("create table " + name.ToString(), reply);
    }
    return Accept(reply.body, name, /*is_staged=*/true).folder;
  }

  // Reads a reply that describes a table, and hands its credentials to the store.
  TableReply Accept(const std::string& body, const TableName& name, bool is_staged) {
    const std::string source = Concat(Source(), " for table ", name.ToString());
    TableReply table;
    JsonParser parser;
    Properties settings;
    std::string_view credentials = "[]";
    // The metadata can be large, and is the format's to parse.
    for (const auto& [key, text] : SplitJsonObject(body, source)) {
      if (key == "metadata") {
        table.metadata = text;
      } else if (key == "metadata-location") {
        table.metadata_path = parser.Parse(text, source).StringOr();
      } else if (key == "config") {
        settings = parser.Parse(text, source).TextMap();
      } else if (key == "storage-credentials") {
        credentials = text;
      }
    }
    for (const auto& [key, text] : SplitJsonObject(table.metadata, source)) {
      if (key == "location") {
        table.folder = parser.Parse(text, source).String();
      }
    }
    if (!IsAbsolutePath(table.folder)) {
      throw Error(ErrorKind::kCorrupt, source, " does not hold the absolute path of its folder.");
    }
    table.folder = CanonicalPath(table.folder);

    settings.merge(Properties(session_.configuration()));
    const auto ask_again = [this, registry = weak_from_this(), name, is_staged, folder = table.folder] {
      if (const std::shared_ptr<Registry> attached = registry.lock(); attached && !Load(name) && is_staged) {
        Stage(name, folder);
      }
    };
    // Of the credentials whose prefix holds the whole table, the one with the longest wins.
    std::map<std::string, Properties> by_prefix;
    for (const Json& credential : parser.Parse(credentials, source).Items()) {
      by_prefix[std::string(credential["prefix"].String())] = credential["config"].TextMap();
    }
    Grant whole{table.folder, settings, ask_again};
    for (auto& [prefix, own] : by_prefix) {
      own.merge(Properties(settings));
      const std::string canonical = IsAbsolutePath(prefix) ? CanonicalPath(prefix) : prefix;
      if (table.folder.starts_with(prefix) || table.folder.starts_with(canonical)) {
        whole.settings = own;
      } else if (IsAbsolutePath(prefix)) {
        runtime_.storage().Authorize({canonical, own, ask_again});
      }
    }
    runtime_.storage().Authorize(whole);
    return table;
  }

  Runtime& runtime_;
  RestSession session_;
};

}  // namespace

std::shared_ptr<Registry> OpenRestRegistry(Runtime& runtime, const CatalogOptions& options) {
  return std::make_shared<RestRegistry>(runtime, options);
}

}  // namespace lakebed
