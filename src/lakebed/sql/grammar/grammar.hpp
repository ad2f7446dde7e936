#pragma once

#include "duckdb/main/extension/extension_loader.hpp"

namespace lakebed::sql {

// Adds Lakebed's syntax to DuckDB's parser, for every connection. Forms of DuckDB's own statements stay those
// statements; the others become calls of the table functions below.
// `table` is a VARCHAR[] of the name's parts. An argument in brackets is left out when its clause is.
//
//   RESTORE                lakebed_restore(table, version := any | timestamp := any)
//   UNDO                   lakebed_undo(table, version any [, key := VARCHAR[]] [, keep_current := true]
//                            [, allow_duplicates := true] [, dry_run := true])
//   ALTER TABLE ... CREATE | REPLACE | DROP BRANCH | TAG
//                          lakebed_edit_ref(table, action, name [, version := any] [, replace := true]
//                            [, must_exist := true] [, if_not_exists := true] [, if_exists := true]
//                            [, max_ref_age := ms] [, min_snapshots := n] [, max_snapshot_age := ms])
//                          `action` is create_branch, create_tag, drop_branch or drop_tag. REPLACE without CREATE OR
//                          gives `replace` and `must_exist`.
//   VACUUM                 lakebed_vacuum(table [, retain_hours := number] [, force := true] [, dry_run := true])
//                          Plain VACUUM of a table that is not Lakebed's stays DuckDB's own.
//   OPTIMIZE               lakebed_optimize(table [, predicate := SQL text] [, zorder_by := VARCHAR[]])
//   REORG                  lakebed_reorg(table [, predicate := SQL text])
//   VERIFY TABLE           lakebed_verify(table)
//   GENERATE               lakebed_generate_manifest(table, mode)
//   CONVERT TO DELTA       lakebed_convert_to_delta(path [, partition_names := VARCHAR[], partition_types := VARCHAR[]]
//                            [, no_statistics := true])
//   DESCRIBE STORAGE       lakebed_describe_storage(table)
//   DESCRIBE HISTORY       lakebed_describe_history(table [, limit := n])
//   DESCRIBE DETAIL        lakebed_describe_detail(table)
//   SHOW TBLPROPERTIES     lakebed_show_properties(table [, key])
//   SHOW CREATE TABLE      lakebed_show_create(table)
//   SHOW COLUMNS           lakebed_show_columns(table)
//   SHOW PARTITIONS        lakebed_show_partitions(table)
//   DESCRIBE EXTENDED      lakebed_describe_extended(table)
//   REFRESH TABLE          lakebed_refresh(table), as does ANALYZE TABLE ... COMPUTE STATISTICS
//   UNDROP TABLE           lakebed_undrop(table)
//   CALL [c.]system.p(...) lakebed_system_p(..., catalog := 'c'), with '' for no catalog
void RegisterGrammar(duckdb::ExtensionLoader& loader);

}  // namespace lakebed::sql
