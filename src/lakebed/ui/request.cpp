#include "lakebed/ui/request.hpp"

#include <charconv>
#include <limits>
#include <utility>

#include "duckdb/common/sql_identifier.hpp"
#include "duckdb/common/types/value.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::ui {
namespace {

std::string InLake(const std::vector<std::string>& parts) {
  std::string name = "lake";
  for (const std::string& part : parts) name += "." + duckdb::SQLQuotedIdentifier(part);
  return name;
}

}  // namespace

Request::Request(Parameters parameters, std::function<bool()> abandoned)
    : parameters_(std::move(parameters)), abandoned_(std::move(abandoned)) {
  for (const auto& [name, value] : parameters_) {
    const std::string text = name + "=" + value;
    if (text.find('\0') != std::string::npos || !duckdb::Value::StringIsValid(text)) {
      throw Error(ErrorKind::kInvalidInput, "The address holds a NUL character, or text that is not UTF-8.");
    }
  }
}

const std::string& Request::Required(const std::string& name) const {
  const auto found = parameters_.find(name);
  if (found == parameters_.end()) throw Error(ErrorKind::kInvalidInput, "The address names no ", name, ".");
  return found->second;
}

std::string Request::Text(const std::string& name) const { return Has(name) ? Required(name) : ""; }

std::vector<std::string> Request::Texts(const std::string& name) const {
  std::vector<std::string> texts;
  for (auto [each, end] = parameters_.equal_range(name); each != end; ++each) texts.push_back(each->second);
  return texts;
}

int64_t Request::Integer(const std::string& name) const {
  const std::string& text = Required(name);
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw Error(ErrorKind::kInvalidInput, "The ", name, " must be a whole number, not \"", text, "\".");
  }
  return number;
}

std::string Request::Literal(const std::string& name) const { return duckdb::SQLString::ToString(Required(name)); }

std::vector<std::string> Request::TableParts() const {
  std::vector<std::string> parts = {Required("schema"), Required("table")};
  if (Has("branch")) parts.push_back("branch_" + Required("branch"));
  return parts;
}

std::string Request::Table() const { return InLake(TableParts()); }

std::string Request::MetadataTable(const std::string& name) const {
  return InLake({Required("schema"), Required("table"), name});
}

std::string Request::TableLiteral() const { return duckdb::SQLString::ToString(Table()); }

std::string Request::PageClause(int64_t extra) const {
  const int64_t page = Has("page") ? Integer("page") : 1;
  if (page < 1 || page > std::numeric_limits<int64_t>::max() / 4 / kPageRows) {
    throw Error(ErrorKind::kInvalidInput, "There is no page ", page, ".");
  }
  return Concat(" LIMIT ", kPageRows + extra, " OFFSET ", (page - 1) * kPageRows);
}

}  // namespace lakebed::ui
