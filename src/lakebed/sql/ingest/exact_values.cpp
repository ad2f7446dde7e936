// SQL rounds 1.5 into an INTEGER column and turns a number into text. Data frames and files get no such help: a value
// is written only if casting it to the column's type and back gives it again.

#include "lakebed/sql/ingest/exact_values.hpp"

#include <algorithm>
#include <utility>

#include "duckdb/common/sql_identifier.hpp"
#include "duckdb/common/type_visitor.hpp"
#include "duckdb/common/vector_operations/vector_operations.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/expression/bound_function_expression.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"
#include "lakebed/sql/ddl/ddl.hpp"
#include "lakebed/sql/functions/command.hpp"
#include "lakebed/sql/ingest/ingest.hpp"
#include "lakebed/sql/ingest/target.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ListType;
using duckdb::MapType;
using duckdb::StructType;

enum class Family : uint8_t { kNumber, kText, kUuid, kLocalTime, kInstant, kTimeOfDay, kOther };

Family FamilyOf(const LogicalType& type) {
  switch (type.id()) {
    case LogicalTypeId::VARCHAR:
    case LogicalTypeId::ENUM:
      return Family::kText;
    case LogicalTypeId::UUID:
      return Family::kUuid;
    case LogicalTypeId::DATE:
    case LogicalTypeId::TIMESTAMP_SEC:
    case LogicalTypeId::TIMESTAMP_MS:
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_NS:
      return Family::kLocalTime;
    case LogicalTypeId::TIMESTAMP_TZ:
    case LogicalTypeId::TIMESTAMP_TZ_NS:
      return Family::kInstant;
    case LogicalTypeId::TIME:
    case LogicalTypeId::TIME_NS:
      return Family::kTimeOfDay;
    default:
      return type.IsNumeric() ? Family::kNumber : Family::kOther;
  }
}

bool CrossesZones(const LogicalType& source, const LogicalType& target) {
  const Family from = FamilyOf(source);
  const Family to = FamilyOf(target);
  return (from == Family::kLocalTime && to == Family::kInstant) ||
         (from == Family::kInstant && to == Family::kLocalTime);
}

bool MayConvert(const LogicalType& source, const LogicalType& target, bool local_times) {
  if (source.id() == target.id() || target.id() == LogicalTypeId::VARIANT) return true;
  if (CrossesZones(source, target)) return local_times;
  const Family from = FamilyOf(source);
  const Family to = FamilyOf(target);
  if (from == Family::kText) return to != Family::kNumber && to != Family::kInstant && to != Family::kOther;
  return from == Family::kUuid ? to == Family::kText : from == to && from != Family::kOther;
}

bool IsSequence(const LogicalType& type) {
  return type.id() == LogicalTypeId::LIST || type.id() == LogicalTypeId::ARRAY;
}

// The type to cast `source` through: `target`'s, with the NULL type wherever only NULLs may pass.
LogicalType ProbeType(const LogicalType& source, const LogicalType& target, bool local_times) {
  if (IsSequence(source) && target.id() == LogicalTypeId::LIST) {
    const LogicalType& item =
        source.id() == LogicalTypeId::LIST ? ListType::GetChildType(source) : duckdb::ArrayType::GetChildType(source);
    return LogicalType::LIST(ProbeType(item, ListType::GetChildType(target), local_times));
  }
  if (source.id() == LogicalTypeId::MAP && target.id() == LogicalTypeId::MAP) {
    const LogicalType key = ProbeType(MapType::KeyType(source), MapType::KeyType(target), local_times);
    return LogicalType::MAP(key, ProbeType(MapType::ValueType(source), MapType::ValueType(target), local_times));
  }
  if (source.id() == LogicalTypeId::STRUCT && target.id() == LogicalTypeId::STRUCT) {
    auto members = StructType::GetChildTypes(source);
    const auto& stored = StructType::GetChildTypes(target);
    for (auto& member : members) {
      const auto same = std::ranges::find_if(stored, [&](const auto& other) { return other.first == member.first; });
      // The write itself refuses a member that the table lacks, by name.
      if (same != stored.end()) member.second = ProbeType(member.second, same->second, local_times);
    }
    return LogicalType::STRUCT(std::move(members));
  }
  if (source.id() == LogicalTypeId::SQLNULL || !MayConvert(source, target, local_times)) return LogicalType::SQLNULL;
  return FamilyOf(target) == Family::kText || target.id() == LogicalTypeId::VARIANT ? source : target;
}

// Few engines read nanoseconds, and many data frames have them without using them.
LogicalType WithoutNanoseconds(const LogicalType& type) {
  return duckdb::TypeVisitor::VisitReplace(type, [](const LogicalType& part) -> LogicalType {
    if (part.id() == LogicalTypeId::TIMESTAMP_NS) return LogicalType::TIMESTAMP;
    if (part.id() == LogicalTypeId::TIMESTAMP_TZ_NS) return LogicalType::TIMESTAMP_TZ;
    return part.id() == LogicalTypeId::TIME_NS ? LogicalType::TIME : part;
  });
}

[[noreturn]] void RefuseValue(duckdb::ClientContext& context, const std::string& column, const Value& value,
                              const LogicalType& target) {
  constexpr size_t kLongestShown = 100;
  std::string shown = value.CastAs(context, LogicalType::VARCHAR).ToString();
  if (shown.size() > kLongestShown) shown = "a value";
  throw Error(ErrorKind::kSchema, "Column ", column, " is stored as ", target.ToString(), ", which cannot hold ", shown,
              " (", value.type().ToString(), ") unchanged. ",
              CrossesZones(value.type(), target) ? "One has a time zone and the other has none: convert the data first."
                                                 : "Cast or round the data first, or change the column's type.");
}

void CheckExact(duckdb::DataChunk& arguments, duckdb::ExpressionState& state, duckdb::Vector& result) {
  duckdb::Vector& values = arguments.data[0];
  const LogicalType& target = arguments.data[1].GetType();
  const duckdb::idx_t count = arguments.size();
  result.Reference(values);
  const LogicalType probe = ProbeType(values.GetType(), target, arguments.GetValue(3, 0) == Value::BOOLEAN(true));
  if (probe == values.GetType()) return;

  duckdb::ClientContext& context = state.GetContext();
  duckdb::Vector stored(probe, count);
  duckdb::Vector restored(values.GetType(), count);
  std::string failure;
  duckdb::VectorOperations::TryCast(context, values, stored, count, &failure);
  duckdb::VectorOperations::TryCast(context, stored, restored, count, &failure);
  duckdb::SelectionVector changed(count);
  if (duckdb::VectorOperations::DistinctFrom(values, restored, nullptr, count, &changed, nullptr) > 0) {
    RefuseValue(context, arguments.GetValue(2, 0).ToString(), values.GetValue(changed.get_index(0)), target);
  }
}

duckdb::unique_ptr<duckdb::FunctionData> BindExact(duckdb::BindScalarFunctionInput& input) {
  input.GetBoundFunction().SetReturnType(input.GetArguments()[0]->GetReturnType());
  return nullptr;
}

duckdb::unique_ptr<duckdb::TableRef> ExactRows(duckdb::ClientContext& context, const Arguments& arguments) {
  const ViewPtr view = Target::Require(context, arguments.Text("table")).table->transaction().view();
  const IncomingRows rows(context, arguments.Text("query"));
  return SubqueryOf(ParseSelect(context, rows.ExactSql(&view->metadata(), arguments.Flag("merge_schema"), false)));
}

}  // namespace

IncomingRows::IncomingRows(duckdb::ClientContext& context, std::string query) : query_(std::move(query)) {
  const auto binder = duckdb::Binder::CreateBinder(context);
  binder->SetCanContainNulls(true);
  const auto node = ParseSelect(context, query_);
  const duckdb::BoundStatement bound = binder->Bind(*node);
  duckdb::identifier_set_t names;
  for (size_t column = 0; column < bound.names.size(); ++column) {
    const std::string& name = bound.names[column].GetIdentifierName();
    if (!names.insert(bound.names[column]).second) {
      throw Error(ErrorKind::kSchema, "The data has two columns named ", name, ", ignoring case. Rename one.");
    }
    schema_.fields.push_back(Field::Of(name, bound.types[column]));
  }
}

std::string IncomingRows::ExactSql(const TableMetadata* table, bool evolves, bool local_times) const {
  std::vector<Field> storable;
  storable.reserve(schema_.fields.size());
  for (const Field& field : schema_.fields) storable.push_back(Field::Of(field.name, WithoutNanoseconds(field.type)));
  std::optional<TableMetadata> evolved;
  if (table != nullptr && evolves) EvolveSchema(evolved.emplace(*table), storable);
  const Schema created = table == nullptr ? Schema::Of(storable) : Schema();
  const Schema& stored = evolved ? evolved->schema : table != nullptr ? table->schema : created;

  std::vector<std::string> checks;
  for (size_t index = 0; index < storable.size(); ++index) {
    const Field& field = schema_.fields[index];
    const Field* column = stored.Find(field.name);
    if (column == nullptr) {
      throw Error(ErrorKind::kSchema, "The table has no column ", field.name,
                  ". Leave it out, or have it added with merge_schema (mergeSchema, --merge-schema).");
    }
    if (column->type == field.type || ProbeType(field.type, column->type, local_times) == field.type) continue;
    const std::string name = duckdb::SQLQuotedIdentifier::ToString(field.name);
    std::string check = Concat("system.main.lakebed_exact(", name, ", NULL::", column->type.ToString(), ", ",
                               duckdb::SQLString::ToString(field.name), ", ", local_times ? "true" : "false", ")");
    // A new column takes its type from here.
    if (storable[index].type != field.type && WithoutNanoseconds(column->type) == column->type) {
      check += "::" + storable[index].type.ToString();
    }
    checks.push_back(Concat(check, " AS ", name));
  }
  return Concat("SELECT *", checks.empty() ? "" : " REPLACE (" + Join(checks, ", ") + ")", " FROM (", query_, "\n)");
}

void RegisterExactValues(duckdb::ExtensionLoader& loader) {
  duckdb::ScalarFunction exact("lakebed_exact",
                               {LogicalType::ANY, LogicalType::ANY, LogicalType::VARCHAR, LogicalType::BOOLEAN},
                               LogicalType::ANY, CheckExact, BindExact);
  exact.SetNullHandling(duckdb::FunctionNullHandling::SPECIAL_HANDLING);
  exact.SetFallible();
  loader.RegisterFunction(std::move(exact));
  RegisterCommand(loader, {.name = "lakebed_exact_rows",
                           .parameters = {{"table", LogicalType::VARCHAR, true},
                                          {"query", LogicalType::VARCHAR, true},
                                          {"merge_schema", LogicalType::BOOLEAN}},
                           .query = ExactRows});
}

}  // namespace lakebed::sql
