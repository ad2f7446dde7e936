#include "lakebed/sql/ingest/parquet_folder.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "duckdb/common/sql_identifier.hpp"
#include "duckdb/common/string_util.hpp"
#include "duckdb/common/type_visitor.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"
#include "lakebed/parquet/file_kind.hpp"
#include "lakebed/parquet/reader.hpp"
#include "lakebed/sql/catalog/inner_query.hpp"
#include "lakebed/sql/catalog/open_table.hpp"
#include "lakebed/sql/ddl/clauses.hpp"
#include "lakebed/storage/path.hpp"

namespace lakebed::sql {
namespace {

using duckdb::StringUtil;

// Such as _SUCCESS, _temporary and checksums.
bool IsHiddenName(const std::string& name) {
  return name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos);
}

// The folders between the root and the file.
std::vector<std::string> LevelsOf(const std::string& root, const std::string& path) {
  std::vector<std::string> levels = StringUtil::Split(path.substr(root.size()), '/');
  levels.pop_back();
  return levels;
}

FileSet ListDataFiles(Storage& storage, const std::string& root) {
  FileSet files;
  storage.List(root, {.recursive = true}, [&](const FileInfo& file) {
    const std::vector<std::string> names = StringUtil::Split(file.path.substr(root.size()), '/');
    const auto hidden = std::ranges::find_if(names, IsHiddenName);
    if (hidden == names.end()) return files.push_back({.path = file.path, .size = file.size});
    // Both say which of the files count, and the others may hold rows that were deleted or never committed.
    if (*hidden == "_spark_metadata" || (*hidden == "_delta_log" && hidden != names.begin())) {
      throw Error(ErrorKind::kUnsupported, root, " holds ", file.path,
                  ", so it is not a plain folder of Parquet files. Copy its rows into a new table instead.");
    }
  });
  if (files.empty()) throw Error(ErrorKind::kNotFound, "There are no Parquet files in ", root);
  std::ranges::sort(files, {}, &DataFile::path);
  return files;
}

// Hive escapes with percent signs, and leaves `+` alone.
std::string Unescaped(const std::string& text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool is_escape = text[at] == '%' && at + 2 < text.size() && StringUtil::CharacterIsHex(text[at + 1]) &&
                           StringUtil::CharacterIsHex(text[at + 2]);
    plain += is_escape ? static_cast<char>(std::stoi(text.substr(at + 1, 2), nullptr, 16)) : text[at];
    if (is_escape) at += 2;
  }
  return plain;
}

Value PartitionValue(duckdb::ClientContext& context, const Field& column, const std::string& text,
                     const std::string& path) {
  if (text.empty() || text == "__HIVE_DEFAULT_PARTITION__") return Value(column.type);
  const bool is_text = Value::StringIsValid(text);
  const bool is_rounded = column.type.IsIntegral() && text.find_first_of(".eE") != std::string::npos;
  if (auto value = is_text && !is_rounded ? Value(text).TryCastAs(context, column.type) : std::nullopt) return *value;
  throw Error(ErrorKind::kSchema, "The value of ", column.name, " in the path ", path, " is no ",
              column.type.ToString(), ". Give the column another type in PARTITIONED BY.");
}

std::vector<Value> PartitionOf(duckdb::ClientContext& context, const std::string& root, const std::string& path,
                               const std::vector<Field>& columns) {
  std::vector<Value> values;
  std::vector<std::string> found;
  bool fits = true;
  for (const std::string& level : LevelsOf(root, path)) {
    const size_t equals = level.find('=');
    if (equals == std::string::npos) continue;
    const std::string name = Unescaped(level.substr(0, equals));
    found.push_back(name + " <type>");
    fits = fits && values.size() < columns.size() && StringUtil::CIEquals(columns[values.size()].name, name);
    if (fits)
      values.push_back(PartitionValue(context, columns[values.size()], Unescaped(level.substr(equals + 1)), path));
  }
  if (fits && values.size() == columns.size()) return values;
  throw Error(ErrorKind::kInvalidInput, "The folders above ", path, " call for ",
              found.empty() ? "no PARTITIONED BY" : "PARTITIONED BY (" + Join(found, ", ") + ")",
              ". Every file must lie in folders that match that clause.");
}

// Takes the primitive fields in the order of the file's columns, counting them with `leaf`.
void MarkInstants(std::vector<Field>& fields, const std::vector<bool>& is_int96, size_t& leaf) {
  for (Field& field : fields) {
    if (field.children.empty()) {
      if (leaf < is_int96.size() && is_int96[leaf]) field.type = LogicalType::TIMESTAMP_TZ;
      ++leaf;
    }
    MarkInstants(field.children, is_int96, leaf);
    field.RefreshType();
  }
}

// Spark writes instants as INT96, which DuckDB takes for times without a zone.
void FindInstants(duckdb::ClientContext& context, const FileSet& files, std::vector<Schema>& schemas) {
  const auto has_local_time = [](const Field& field) {
    return duckdb::TypeVisitor::Contains(field.type, LogicalTypeId::TIMESTAMP) ||
           duckdb::TypeVisitor::Contains(field.type, LogicalTypeId::TIMESTAMP_NS);
  };
  std::vector<std::string> paths;
  for (size_t index = 0; index < files.size(); ++index) {
    if (std::ranges::none_of(schemas[index].fields, has_local_time)) continue;
    paths.push_back(duckdb::SQLString::ToString(LiteralPattern(files[index].path)));
  }
  if (paths.empty()) return;
  std::map<std::string, std::vector<bool>> is_int96;
  InnerQuery(context).Run(
      Concat("SELECT file_name, type = 'INT96' FROM parquet_schema([", Join(paths, ", "),
             "]) WHERE type IS NOT NULL ORDER BY column_id"),
      [&](duckdb::DataChunk& rows) {
        for (duckdb::idx_t row = 0; row < rows.size(); ++row) {
          is_int96[rows.GetValue(0, row).ToString()].push_back(rows.GetValue(1, row).GetValue<bool>());
        }
      });
  for (size_t index = 0; index < files.size(); ++index) {
    size_t leaf = 0;
    MarkInstants(schemas[index].fields, is_int96[files[index].path], leaf);
  }
}

void Unite(std::vector<Field>& known, const std::vector<Field>& fields, const std::string& path) {
  for (const Field& field : fields) {
    Field* same = FindField(known, field.name);
    if (same == nullptr) {
      known.push_back(Field::Of(field.name, field.type));
    } else if (same->type.id() == field.type.id() && !field.children.empty()) {
      Unite(same->children, field.children, path);
      same->RefreshType();
    } else if (same->type != field.type) {
      throw Error(ErrorKind::kSchema, "Column ", field.name, " is ", field.type.ToString(), " in ", path, " and ",
                  same->type.ToString(), " in earlier files. Copy the rows into a new table instead.");
    }
  }
}

}  // namespace

ParquetFolder::ParquetFolder(duckdb::ClientContext& context, const std::string& root,
                             const std::vector<Field>& partition_columns) {
  Runtime& runtime = GetRuntime(context);
  files = ListDataFiles(runtime.storage(), root);
  for (DataFile& file : files) file.partition = PartitionOf(context, root, file.path, partition_columns);

  std::vector<Schema> schemas(files.size());
  const auto summarize = [&](size_t index) {
    context.InterruptCheck();
    if (parquet::IsOrcFile(runtime.storage(), files[index].path)) {
      throw Error(ErrorKind::kUnsupported, files[index].path, " is an ORC file. Only Parquet files can be converted.");
    }
    parquet::FileSummary summary = parquet::Summarize(runtime, files[index].path, files[index].size);
    files[index].row_count = summary.row_count;
    schemas[index] = std::move(summary.schema);
  };
  runtime.ParallelFor(files.size(), summarize, runtime.storage().IsRemote(root));
  FindInstants(context, files, schemas);
  for (size_t index = 0; index < files.size(); ++index) Unite(columns, schemas[index].fields, files[index].path);

  for (const Field& column : partition_columns) {
    std::erase_if(columns, [&](const Field& field) { return StringUtil::CIEquals(field.name, column.name); });
    columns.push_back(column);
  }
}

}  // namespace lakebed::sql
