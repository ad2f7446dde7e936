#include "lakebed/sql/functions/command.hpp"

#include <algorithm>
#include <utility>

#include "duckdb/common/string_util.hpp"
#include "duckdb/function/table_function.hpp"
#include "duckdb/planner/binder.hpp"
#include "duckdb/planner/operator/logical_get.hpp"
#include "lakebed/model/error.hpp"
#include "lakebed/model/text.hpp"

namespace lakebed::sql {
namespace {

using duckdb::ClientContext;

struct CommandInfo : duckdb::TableFunctionInfo {
  explicit CommandInfo(Command definition) : command(std::move(definition)) {}
  Command command;
};

struct CommandCall : duckdb::TableFunctionData {
  CommandCall(const Command& called, Arguments given) : command(called), arguments(std::move(given)) {}
  bool SupportStatementCache() const override { return false; }

  const Command& command;
  Arguments arguments;
};

struct CommandProgress : duckdb::GlobalTableFunctionState {
  NextRows next_rows;
};

NextRows InChunks(ResultRows rows) {
  return [rows = std::move(rows), next = size_t{0}](duckdb::DataChunk& output) mutable {
    const size_t end = std::min<size_t>(rows.size(), next + STANDARD_VECTOR_SIZE);
    for (; next < end; ++next) AppendRow(output, rows[next]);
  };
}

std::string ParameterNames(const Command& command) { return Join(command.parameters, ", ", &Parameter::name); }

Value CastArgument(ClientContext& context, const Command& command, const Parameter& parameter, const Value& value) {
  if (parameter.type.id() == LogicalTypeId::ANY) return value;
  try {
    return value.CastAs(context, parameter.type);
  } catch (const duckdb::Exception&) {
    throw Error(ErrorKind::kInvalidInput, command.name, " needs a ", parameter.type.ToString(), " for ", parameter.name,
                ", not ", value.ToSQLString());
  }
}

Arguments MatchArguments(ClientContext& context, const Command& command, const duckdb::TableFunctionBindInput& input) {
  const auto& parameters = command.parameters;
  if (input.inputs.size() > parameters.size()) {
    throw Error(ErrorKind::kInvalidInput, "Too many arguments: ", command.name, " takes ", ParameterNames(command));
  }
  std::map<std::string, Value> values;
  const auto add = [&](const Parameter& parameter, const Value& value) {
    if (value.IsNull()) return;
    if (!values.emplace(parameter.name, CastArgument(context, command, parameter, value)).second) {
      throw Error(ErrorKind::kInvalidInput, command.name, " was given ", parameter.name, " twice");
    }
  };
  for (size_t i = 0; i < input.inputs.size(); ++i) add(parameters[i], input.inputs[i]);
  for (const auto& named : input.named_parameters) {
    const auto parameter = std::ranges::find_if(parameters, [&](const auto& each) { return named.first == each.name; });
    if (parameter == parameters.end()) {
      throw Error(ErrorKind::kInvalidInput, command.name, " has no parameter ", named.first.GetIdentifierName(),
                  "; it takes ", ParameterNames(command));
    }
    add(*parameter, named.second);
  }
  for (const Parameter& parameter : parameters) {
    if (parameter.required && !values.contains(parameter.name)) {
      throw Error(ErrorKind::kInvalidInput, command.name, " needs a value for ", parameter.name);
    }
  }
  return Arguments(std::move(values));
}

duckdb::unique_ptr<duckdb::FunctionData> BindCommand(ClientContext& context, duckdb::TableFunctionBindInput& input,
                                                     duckdb::vector<LogicalType>& types,
                                                     duckdb::vector<duckdb::Identifier>& names) {
  const Command& command = input.info->Cast<CommandInfo>().command;
  auto call = duckdb::make_uniq<CommandCall>(command, MatchArguments(context, command, input));
  for (const auto& column : command.columns_for ? command.columns_for(context, call->arguments) : command.columns) {
    names.emplace_back(column.name);
    types.push_back(column.type);
  }
  return call;
}

duckdb::unique_ptr<duckdb::TableRef> BindAsQuery(ClientContext& context, duckdb::TableFunctionBindInput& input) {
  const Command& command = input.info->Cast<CommandInfo>().command;
  input.binder->SetAlwaysRequireRebind();
  return command.query(context, MatchArguments(context, command, input));
}

duckdb::unique_ptr<duckdb::GlobalTableFunctionState> StartCommand(ClientContext&, duckdb::TableFunctionInitInput&) {
  return duckdb::make_uniq<CommandProgress>();
}

void RunCommand(ClientContext& context, duckdb::TableFunctionInput& input, duckdb::DataChunk& output) {
  const auto& call = input.bind_data->Cast<CommandCall>();
  NextRows& next_rows = input.global_state->Cast<CommandProgress>().next_rows;
  if (!next_rows) {
    next_rows = call.command.stream ? call.command.stream(context, call.arguments)
                                    : InChunks(call.command.run(context, call.arguments));
  }
  next_rows(output);
}

// Without its identity in the serialized plan, the optimizer could take two different calls for the same.
void RefuseToSerialize(duckdb::Serializer&, duckdb::optional_ptr<duckdb::FunctionData>,
                       const duckdb::BoundTableFunction&) {
  throw duckdb::NotImplementedException("A Lakebed command cannot be serialized");
}

duckdb::TableFunction FunctionOf(Command command) {
  duckdb::TableFunction function(duckdb::Identifier(command.name), {}, RunCommand, BindCommand, StartCommand);
  function.GetSignature().AddArgs("arguments", LogicalType::ANY).AddKwargs("options", LogicalType::ANY);
  if (command.query) function.bind_replace = BindAsQuery;
  function.serialize = RefuseToSerialize;
  function.verify_serialization = false;
  if (command.columns.empty() && !command.columns_for) {
    command.columns = {{"Success", LogicalType::BOOLEAN}};
    function.call_return_type = duckdb::StatementReturnType::NOTHING;
  }
  function.function_info = duckdb::make_shared_ptr<CommandInfo>(std::move(command));
  return function;
}

}  // namespace

Parameter TableParameter() { return {"table", TextList(), true}; }

Value Arguments::Get(const std::string& name) const { return Has(name) ? values_.at(name) : Value(); }

std::optional<int64_t> Arguments::Integer(const std::string& name) const {
  return Has(name) ? std::optional(values_.at(name).GetValue<int64_t>()) : std::nullopt;
}

bool Arguments::Flag(const std::string& name) const { return Has(name) && values_.at(name).GetValue<bool>(); }

std::string Arguments::Text(const std::string& name) const { return Has(name) ? values_.at(name).ToString() : ""; }

std::vector<std::string> Arguments::Texts(const std::string& name) const {
  std::vector<std::string> texts;
  if (!Has(name)) return texts;
  for (const Value& text : duckdb::ListValue::GetChildren(values_.at(name))) {
    if (text.IsNull()) throw Error(ErrorKind::kInvalidInput, "The list given for ", name, " may not hold NULL");
    texts.push_back(text.ToString());
  }
  return texts;
}

void RegisterCommand(duckdb::ExtensionLoader& loader, Command command) {
  loader.RegisterFunction(FunctionOf(std::move(command)));
}

duckdb::BoundStatement PlanCommand(duckdb::Binder& binder, Command command) {
  duckdb::BoundStatement bound;
  for (const ResultColumn& column : command.columns) {
    bound.names.emplace_back(column.name);
    bound.types.push_back(column.type);
  }
  const duckdb::TableFunction function = FunctionOf(std::move(command));
  auto call = duckdb::make_uniq<CommandCall>(function.function_info->Cast<CommandInfo>().command, Arguments({}));
  auto scan = duckdb::make_uniq<duckdb::LogicalGet>(binder.GenerateTableIndex(), duckdb::BoundTableFunction(function),
                                                    std::move(call), bound.types, bound.names);
  for (size_t column = 0; column < bound.types.size(); ++column) scan->AddColumnId(column);
  bound.plan = std::move(scan);
  return bound;
}

void AppendRow(duckdb::DataChunk& rows, const std::vector<Value>& values) {
  for (size_t column = 0; column < rows.ColumnCount(); ++column) {
    duckdb::Vector& vector = rows.data[column];
    const Value& value = values.at(column);
    if (value.type() == vector.GetType()) {
      vector.Append(value);
    } else {
      vector.Append(value.DefaultCastAs(vector.GetType()));
    }
  }
}

}  // namespace lakebed::sql
