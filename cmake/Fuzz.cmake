# The fuzz profile builds one libFuzzer program for each tests/fuzz/*_fuzzer.cpp, from just the code that parses.

function(lakebed_add_fuzzed folder)
  list(TRANSFORM ARGN REPLACE "(.+)" "${folder}/\\1.cpp" OUTPUT_VARIABLE sources)
  target_sources(fuzzed PRIVATE ${sources})
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
endfunction()

add_library(fuzzed STATIC)
set_target_properties(fuzzed PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
target_include_directories(fuzzed PUBLIC src tests/cpp)
target_link_libraries(fuzzed PUBLIC duckdb_headers duckdb_library product_libraries)
lakebed_add_fuzzed(src/lakebed/model bitmap_codec bounds changed_rows error json json_writer metadata partition schema
                   type_fit)
lakebed_add_fuzzed(src/lakebed/storage path storage)
lakebed_add_fuzzed(src/lakebed/delta action_reader definition deletion_vector file_action paths properties protocol
                   schema_json stats_reader values)
lakebed_add_fuzzed(src/lakebed/iceberg avro_coding avro_file avro_layout avro_schema batches compression manifest
                   manifest_list manifest_writer metadata_file metadata_parser partition_type properties puffin
                   schema_json summary table_state values)
lakebed_add_fuzzed(tests/cpp/support memory_disk memory_storage)

file(GLOB fuzzers CONFIGURE_DEPENDS tests/fuzz/*_fuzzer.cpp)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzzed)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()
