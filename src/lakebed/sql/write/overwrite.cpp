#include "lakebed/sql/write/overwrite.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lakebed/model/error.hpp"
#include "lakebed/parquet/reader.hpp"
#include "lakebed/sql/write/partitioner.hpp"

namespace lakebed::sql {
namespace {

struct TupleOrder {
  bool operator()(const std::vector<Value>& left, const std::vector<Value>& right) const {
    return std::ranges::lexicographical_compare(left, right, [](const Value& first, const Value& second) {
      return first.IsNull() || second.IsNull() ? first.IsNull() && !second.IsNull() : first < second;
    });
  }
};

// Partitions, told by their values for some fields of the current spec.
struct PartitionChoice {
  std::vector<PartitionField> fields;
  std::set<std::vector<Value>, TupleOrder> values;
};

const PartitionField& PartitionFieldFor(const TableMetadata& metadata, const std::string& name, bool has_value) {
  const Field* column = metadata.schema.Find(name);
  for (const PartitionField& field : metadata.spec.fields) {
    const bool is_identity = field.transform.kind == Transform::Kind::kIdentity;
    if (column != nullptr && field.source_id == column->id && (is_identity || !has_value)) return field;
    if (!has_value && duckdb::StringUtil::CIEquals(field.name, name)) return field;
  }
  throw Error(ErrorKind::kInvalidInput, "The table is not partitioned by ", has_value ? "the plain value of " : "",
              name, ". To replace rows by any condition, use INSERT INTO ... REPLACE WHERE.");
}

PartitionChoice NamedPartition(duckdb::ClientContext& context, const Overwrite& overwrite,
                               const TableMetadata& metadata) {
  PartitionChoice choice;
  std::vector<Value> values;
  for (const auto& [name, given] : overwrite.partition) {
    const PartitionField& field = choice.fields.emplace_back(PartitionFieldFor(metadata, name, true));
    const Value value = given.value_or(Value()).CastAs(context, metadata.schema.Find(field.source_id)->type);
    const bool is_null = metadata.rules.empty_partition_value_is_null && !value.IsNull() && value.ToString().empty();
    values.push_back(is_null ? Value(value.type()) : value);
  }
  choice.values.insert(std::move(values));
  return choice;
}

// Holds for every row of the partitions.
Predicate BoundsOf(const PartitionChoice& choice) {
  std::vector<Predicate> conditions;
  for (size_t index = 0; index < choice.fields.size(); ++index) {
    const PartitionField& field = choice.fields[index];
    if (field.transform.kind != Transform::Kind::kIdentity) continue;
    std::set<Value> values;
    std::vector<Predicate> options;
    for (const std::vector<Value>& tuple : choice.values) {
      if (!tuple[index].IsNull()) {
        values.insert(tuple[index]);
      } else if (options.empty()) {
        options.push_back(Predicate::On(field.source_id, Predicate::Op::kIsNull));
      }
    }
    if (!values.empty())
      options.push_back(Predicate::On(field.source_id, Predicate::Op::kIn, {values.begin(), values.end()}));
    conditions.push_back(Predicate::Or(std::move(options)));
  }
  return Predicate::And(std::move(conditions));
}

// The file's values for the fields, unless it was partitioned in another way.
std::optional<std::vector<Value>> ValuesFor(const std::vector<PartitionField>& fields, const TableMetadata& metadata,
                                            const DataFile& file) {
  const std::vector<PartitionField>& own = metadata.Spec(file.spec_id).fields;
  std::vector<Value> values;
  for (const PartitionField& field : fields) {
    const auto same = std::ranges::find_if(own, [&](const PartitionField& other) {
      return other.source_id == field.source_id && other.transform == field.transform;
    });
    if (same == own.end()) return std::nullopt;
    values.push_back(file.partition[static_cast<size_t>(same - own.begin())]);
  }
  return values;
}

// The live rows of a file of an older partitioning that lie in the partitions.
RowSet RowsWithin(Runtime& runtime, const PartitionChoice& choice, const TableView& view, const DataFile& file) {
  Schema sources = view.metadata().schema;
  std::erase_if(sources.fields, [&](const Field& column) {
    return std::ranges::none_of(choice.fields, [&](const PartitionField& field) {
      const auto path = view.metadata().schema.PathTo(field.source_id);
      return !path.empty() && path.front()->id == column.id;
    });
  });
  Partitioner partitioner(sources, choice.fields);
  RowSet rows;
  parquet::ReadDataFile(runtime, view.metadata(), file, sources, [&](duckdb::DataChunk& chunk, int64_t first_row) {
    partitioner.Compute(chunk);
    for (duckdb::idx_t row = 0; row < chunk.size(); ++row) {
      if (choice.values.contains(partitioner.ValuesOf(row))) rows.add(static_cast<uint64_t>(first_row) + row);
    }
  });
  return rows - view.DeletedRows(file);
}

void DeletePartitions(PartitionChoice chosen, Transaction& transaction, TableEdit& edit) {
  if (chosen.values.empty()) return;
  const auto choice = std::make_shared<PartitionChoice>(std::move(chosen));
  Runtime& runtime = transaction.table().runtime;
  const Predicate bounds = BoundsOf(*choice);
  transaction.RecordRead({bounds, [choice, &runtime](const ViewPtr& rows) {
                            return std::ranges::any_of(rows->Files({}), [&](const DataFile& file) {
                              const auto values = ValuesFor(choice->fields, rows->metadata(), file);
                              return values ? choice->values.contains(*values)
                                            : !RowsWithin(runtime, *choice, *rows, file).isEmpty();
                            });
                          }});
  const ViewPtr view = transaction.view();
  for (const DataFile& file : view->Files(FileFilter(view->metadata(), bounds))) {
    const auto values = ValuesFor(choice->fields, view->metadata(), file);
    if (!values) {
      edit.DeleteRows(file, RowsWithin(runtime, *choice, *view, file));
    } else if (choice->values.contains(*values)) {
      edit.DeleteFile(file);
    }
  }
}

}  // namespace

void BeginOverwrite(const Overwrite& overwrite, TableEdit& edit) {
  for (const auto& [name, value] : overwrite.partition) PartitionFieldFor(edit.metadata(), name, value.has_value());
  if (overwrite.predicate) {
    edit.rules().Require(overwrite.predicate->Copy(), Concat("Every new row must meet REPLACE WHERE ",
                                                             overwrite.predicate->ToString(), ", which fails"));
  }
}

void FinishOverwrite(duckdb::ClientContext& context, const Overwrite& overwrite, Transaction& transaction,
                     const std::shared_ptr<ScanSource>& target, TableEdit& edit) {
  switch (overwrite.scope) {
    case Overwrite::Scope::kNothing:
      break;
    case Overwrite::Scope::kTable:
      transaction.RecordRead({});
      for (const DataFile& file : transaction.view()->Files({})) edit.DeleteFile(file);
      break;
    case Overwrite::Scope::kPredicate: {
      InnerQuery query(context);
      edit.DeleteSelected(query, Concat("SELECT ", kFileColumn, ", ", kPositionColumn, " FROM ", ScanSql(target),
                                        " WHERE ", overwrite.predicate->ToString()));
      break;
    }
    case Overwrite::Scope::kNamedPartitions:
      DeletePartitions(NamedPartition(context, overwrite, edit.metadata()), transaction, edit);
      break;
    case Overwrite::Scope::kWrittenPartitions: {
      PartitionChoice written{edit.metadata().spec.fields, {}};
      for (const DataFile& file : edit.FinishInserts()) written.values.insert(file.partition);
      DeletePartitions(std::move(written), transaction, edit);
      break;
    }
  }
}

}  // namespace lakebed::sql
