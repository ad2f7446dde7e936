#pragma once

#include <map>
#include <optional>
#include <string>

#include "lakebed/model/change.hpp"

// What it means, for rows and files made under one version of a table's metadata, that another version follows it.
namespace lakebed {

using IdentityMarks = std::map<FieldId, int64_t>;

// Whether the two differ in nothing but the high-water marks of identity columns.
bool SameDefinition(const TableMetadata& left, const TableMetadata& right);
// The marks of `after` that are not those of `before`.
IdentityMarks MovedMarks(const Schema& before, const Schema& after);
void ApplyMarks(const IdentityMarks& marks, Schema& schema);

// Whether the fields that both have kept their ids and types, so that the statistics of old files mean the same.
bool KeepsFieldTypes(const Schema& before, const Schema& after);
// Restates the files' statistics and partition values in the ids and types of `after`.
void AdaptFiles(FileSet& files, const TableMetadata& before, const TableMetadata& after);

// Each of these answers with words that follow "the other commit", or with nothing when all is well.
// Why a plan made for the columns and partitioning of `before` does not hold for `after`.
std::optional<std::string> BrokenLayout(const TableMetadata& before, const TableMetadata& after);
// Why rows that were checked against `before` may not be fit for `after`.
std::optional<std::string> NewRowRule(const TableMetadata& before, const TableMetadata& after);
// Why rows must be deleted in another way under `after`, or not at all.
std::optional<std::string> NewDeleteRule(const TableRules& before, const TableRules& after);

}  // namespace lakebed
