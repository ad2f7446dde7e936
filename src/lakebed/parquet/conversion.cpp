#include "lakebed/parquet/conversion.hpp"

#include <cstring>

#include "duckdb/common/vector/flat_vector.hpp"
#include "duckdb/common/vector/list_vector.hpp"
#include "duckdb/common/vector/struct_vector.hpp"
#include "duckdb/common/vector_operations/vector_operations.hpp"
#include "duckdb/execution/expression_executor.hpp"
#include "duckdb/function/function_binder.hpp"
#include "duckdb/planner/expression/bound_reference_expression.hpp"
#include "lakebed/model/error.hpp"

namespace lakebed::parquet {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::ListVector;
using duckdb::string_t;
using duckdb::StructVector;
using duckdb::Vector;

LogicalType WithoutZone(const LogicalType& type) {
  if (type.id() == LogicalTypeId::TIMESTAMP_TZ) return LogicalType::TIMESTAMP;
  return type.id() == LogicalTypeId::TIMESTAMP_TZ_NS ? LogicalType::TIMESTAMP_NS : type;
}

void Relabel(Vector& source, Vector& result) {
  source.Flatten();
  result.Reinterpret(source);
}

void Widen(Vector& source, idx_t count, Vector& result) {
  Vector from(WithoutZone(source.GetType()), nullptr);
  Relabel(source, from);
  Vector to(WithoutZone(result.GetType()), count);
  duckdb::VectorOperations::DefaultCast(from, to, count);
  FlatVector::SetSize(to, count);
  Relabel(to, result);
}

void CheckText(const Vector& source) {
  for (const auto entry : source.Values<string_t>()) {
    if (entry.IsValid() && !Value::StringIsValid(entry.GetValueUnsafe().GetData(), entry.GetValueUnsafe().GetSize())) {
      throw Error(ErrorKind::kCorrupt, "a text column holds bytes that are not UTF-8");
    }
  }
}

// A NULL struct's members are NULL too.
void AddNulls(const duckdb::ValidityMask& nulls, idx_t count, Vector& result) {
  FlatVector::ValidityMutable(result).Combine(nulls, count);
  if (result.GetType().InternalType() != duckdb::PhysicalType::STRUCT) return;
  for (Vector& member : StructVector::GetEntries(result)) AddNulls(nulls, count, member);
}

void ConvertStruct(const Conversion& conversion, duckdb::ClientContext& context, Vector& source, idx_t count,
                   Vector& result) {
  source.Flatten();
  const auto& validity = FlatVector::Validity(source);
  auto& stored = StructVector::GetEntries(source);
  auto& members = StructVector::GetEntries(result);
  for (size_t i = 0; i < members.size() && !validity.CheckAllInvalid(count); ++i) {
    const Conversion& member = conversion.children[i];
    const bool constant = member.kind == Conversion::Kind::kConstant;
    member.Apply(context, constant ? source : stored[member.stored.GetPrimaryIndex()], count, members[i]);
    members[i].Flatten();
  }
  if (validity.CanHaveNull()) AddNulls(validity, count, result);
}

void ConvertList(const Conversion& element, duckdb::ClientContext& context, Vector& source, idx_t count,
                 Vector& result) {
  source.Flatten();
  const idx_t size = ListVector::GetListSize(source);
  ListVector::Reserve(result, size);
  ListVector::SetListSize(result, size);
  std::memcpy(FlatVector::GetDataMutable(result), FlatVector::GetData(source), count * sizeof(duckdb::list_entry_t));
  FlatVector::CopyValidity(result, source, count);
  if (size == 0) return;
  element.Apply(context, ListVector::GetChildMutable(source), size, ListVector::GetChildMutable(result));
  ListVector::GetChildMutable(result).Flatten();
}

// DuckDB decodes a variant from its metadata followed by its value.
void DecodeVariants(duckdb::ClientContext& context, Vector& source, idx_t count, Vector& result) {
  source.Flatten();
  const auto& parts = StructVector::GetEntries(source);
  const size_t metadata_part = duckdb::StructType::GetChildName(source.GetType(), 0) == "metadata" ? 0 : 1;
  const auto metadata = parts[metadata_part].Values<string_t>();
  const auto values = parts[1 - metadata_part].Values<string_t>();

  duckdb::vector<duckdb::unique_ptr<duckdb::Expression>> arguments;
  arguments.push_back(duckdb::make_uniq<duckdb::BoundReferenceExpression>(LogicalType::BLOB, 0));
  duckdb::ErrorData error;
  const auto decode = duckdb::FunctionBinder(context).BindScalarFunction(
      duckdb::Identifier::DefaultSchema(), "variant_bytes_to_variant", std::move(arguments), error);
  if (!decode) error.Throw();
  duckdb::ExpressionExecutor executor(context, *decode);

  for (idx_t first = 0; first < count; first += STANDARD_VECTOR_SIZE) {
    const idx_t batch = std::min<idx_t>(STANDARD_VECTOR_SIZE, count - first);
    duckdb::DataChunk joined;
    joined.Initialize(context, {LogicalType::BLOB});
    auto writer = FlatVector::Writer<string_t>(joined.data[0], batch);
    for (idx_t row = first; row < first + batch; ++row) {
      if (metadata[row].IsValid() && values[row].IsValid()) {
        const std::string bytes = metadata[row].GetValueUnsafe().GetString() + values[row].GetValueUnsafe().GetString();
        writer.WriteValue(string_t(bytes));
      } else {
        writer.WriteNull();
      }
    }
    joined.SetChildCardinality(batch);
    Vector decoded(result.GetType());
    executor.ExecuteExpression(joined, decoded);
    duckdb::VectorOperations::Copy(decoded, result, batch, 0, first);
  }
}

}  // namespace

void Conversion::Apply(duckdb::ClientContext& context, Vector& source, idx_t count, Vector& result) const {
  switch (kind) {
    case Kind::kConstant:
      return result.Reference(constant, duckdb::count_t(count));
    case Kind::kSame:
      return result.Reference(source);
    case Kind::kText:
      CheckText(source);
      return Relabel(source, result);
    case Kind::kRelabel:
      return Relabel(source, result);
    case Kind::kCast:
      return Widen(source, count, result);
    case Kind::kStruct:
      ConvertStruct(*this, context, source, count, result);
      break;
    case Kind::kOnlyMember:
      children[0].Apply(context, source, count, StructVector::GetEntries(result)[0]);
      StructVector::GetEntries(result)[0].Flatten();
      break;
    case Kind::kList:
      ConvertList(children[0], context, source, count, result);
      break;
    case Kind::kVariantBytes:
      DecodeVariants(context, source, count, result);
      break;
  }
  FlatVector::SetSize(result, count);
}

}  // namespace lakebed::parquet
