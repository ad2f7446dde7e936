cmake_minimum_required(VERSION 3.27)
project(lakebed LANGUAGES CXX)

set(LAKEBED_PROFILE release CACHE STRING "release, debug, sanitize or fuzz")
option(LAKEBED_DEVELOPMENT "Also build the native program and the C++ tests" OFF)

include(cmake/Profile.cmake)
include(cmake/Dependencies.cmake)
if(LAKEBED_PROFILE STREQUAL fuzz)
  include(cmake/Fuzz.cmake)
  return()
endif()

# The code in these folders needs heavy libraries, so each becomes a module that is loaded when it is first used.
set(modules clients orc)

# DuckDB's symbols stay undefined here: the process that loads the library brings its own DuckDB.
add_library(lakebed_objects OBJECT)
lakebed_add_sources(lakebed_objects src/lakebed ${modules})
target_include_directories(lakebed_objects PUBLIC src)
target_link_libraries(lakebed_objects PUBLIC duckdb_headers product_libraries)
include(cmake/HistoryPage.cmake)
if(LAKEBED_PROFILE STREQUAL debug)
  include(cmake/PrecompiledHeaders.cmake)
  target_precompile_headers(lakebed_objects PRIVATE ${LAKEBED_PRECOMPILED_HEADERS})
endif()

add_library(lakebed_library SHARED)
target_link_libraries(lakebed_library PUBLIC lakebed_objects)
target_link_options(lakebed_library PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
                                            LINKER:-Bsymbolic)
set_target_properties(lakebed_library PROPERTIES OUTPUT_NAME lakebed INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS lakebed_library LIBRARY DESTINATION lakebed)
install(FILES python/_lakebed_loader.py DESTINATION .)

add_custom_target(lakebed_modules)
foreach(name IN LISTS modules)
  set(module lakebed_${name})
  add_library(${module} MODULE)
  lakebed_add_sources(${module} src/lakebed/${name})
  target_link_libraries(${module} PRIVATE lakebed_library ${name}_libraries)
  target_link_options(${module} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/module_exports.map)
  set_target_properties(${module} PROPERTIES DEFINE_SYMBOL "" LINK_DEPENDS_NO_SHARED ON INSTALL_RPATH $ORIGIN
                                             INSTALL_RPATH_USE_LINK_PATH ON)
  if(LAKEBED_PROFILE STREQUAL debug)
    target_precompile_headers(${module} REUSE_FROM lakebed_objects)
  endif()
  install(TARGETS ${module} LIBRARY DESTINATION lakebed)
  add_dependencies(lakebed_modules ${module})
endforeach()

# Two copies of SQLite in one process do not see each other's locks, and so corrupt a file that both use. Under its own
# name, this one and that of Python's sqlite3 are one library to the loader. auditwheel would rename it.
file(REAL_PATH ${SQLite3_LIBRARY} sqlite_file)
install(PROGRAMS ${sqlite_file} DESTINATION lakebed RENAME libsqlite3.so.0)

if(LAKEBED_DEVELOPMENT)
  add_executable(lakebed_program cmake/program.cpp)
  target_link_libraries(lakebed_program PRIVATE lakebed_library duckdb_library)
  target_link_options(lakebed_program PRIVATE LINKER:--no-allow-shlib-undefined)
  set_target_properties(lakebed_program PROPERTIES OUTPUT_NAME lakebed)
  add_dependencies(lakebed_program lakebed_modules)

  add_executable(lakebed_tests)
  lakebed_add_sources(lakebed_tests tests/cpp)
  target_include_directories(lakebed_tests PRIVATE tests/cpp)
  target_link_libraries(lakebed_tests PRIVATE lakebed_library duckdb_library tests_libraries)
  add_dependencies(lakebed_tests lakebed_modules)
  if(LAKEBED_PROFILE STREQUAL debug)
    target_precompile_headers(lakebed_tests PRIVATE ${LAKEBED_PRECOMPILED_HEADERS} <gmock/gmock.h> <gtest/gtest.h>)
  elseif(LAKEBED_PROFILE STREQUAL release)
    # Optimising the tests themselves would cost more time than it saves.
    target_compile_options(lakebed_tests PRIVATE -O0)
  endif()
endif()
