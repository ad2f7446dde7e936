# Builds the files of `lakebed ui` into lakebed_objects, and gives its server cpp-httplib.

set(page_folder ${PROJECT_SOURCE_DIR}/src/lakebed/ui/page)
file(GLOB_RECURSE page_files CONFIGURE_DEPENDS RELATIVE ${page_folder} ${page_folder}/*.css ${page_folder}/*.html
     ${page_folder}/*.js ${page_folder}/*.svg)
set(page_entries "")
foreach(name IN LISTS page_files)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_folder}/${name})
  file(READ ${page_folder}/${name} content)
  string(APPEND page_entries "  if (name == \"${name}\") return R\"lakebed(${content})lakebed\";\n")
endforeach()
file(CONFIGURE OUTPUT page_files.cpp @ONLY CONTENT [[
#include "lakebed/ui/page_files.hpp"

const char* lakebed::ui::PageFile(std::string_view name) {
@page_entries@  return nullptr;
}
]])
target_sources(lakebed_objects PRIVATE ${PROJECT_BINARY_DIR}/page_files.cpp)
set_source_files_properties(${PROJECT_BINARY_DIR}/page_files.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# The header comes with DuckDB's source. A file with options of its own stays out of its folder's translation unit.
set_source_files_properties(src/lakebed/ui/server.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem;${DUCKDB_SOURCE_DIR}/third_party/httplib")
