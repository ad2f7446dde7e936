# Defines duckdb_headers, duckdb_library, and from libraries.txt a USER_libraries for each user there.

set(DUCKDB_SOURCE_DIR "" CACHE PATH "DuckDB's source tree, for its headers")
set(DUCKDB_LIBRARIES "" CACHE STRING "What executables link for DuckDB: libduckdb, or its Python module and libpython")
if(NOT EXISTS ${DUCKDB_SOURCE_DIR}/src/include/duckdb.hpp)
  message(FATAL_ERROR "Set DUCKDB_SOURCE_DIR to DuckDB's source tree, or build with ./dev build, which fetches it.")
endif()

add_library(duckdb_headers INTERFACE)
foreach(folder src/include third_party/concurrentqueue third_party/fast_float third_party/fmt/include
               third_party/utf8proc/include)
  target_include_directories(duckdb_headers SYSTEM INTERFACE ${DUCKDB_SOURCE_DIR}/${folder})
endforeach()

# DuckDB's Python module uses libpython without naming it, so the linker must keep a library that looks unused.
add_library(duckdb_library INTERFACE)
foreach(library IN LISTS DUCKDB_LIBRARIES)
  cmake_path(GET library PARENT_PATH folder)
  target_link_libraries(duckdb_library INTERFACE -Wl,-rpath,${folder},--push-state,--no-as-needed,${library},--pop-state)
endforeach()

list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_LIST_DIR})
foreach(user product clients orc tests)
  add_library(${user}_libraries INTERFACE)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS libraries.txt)
file(STRINGS libraries.txt libraries REGEX "^[a-z]")
foreach(library IN LISTS libraries)
  string(REGEX REPLACE " *\\| *" ";" columns "${library}")
  list(POP_FRONT columns user conda_packages package targets)
  if(NOT user STREQUAL tests OR LAKEBED_DEVELOPMENT)
    separate_arguments(package)
    separate_arguments(targets)
    find_package(${package} REQUIRED)
    target_link_libraries(${user}_libraries INTERFACE ${targets})
    if(NOT user MATCHES "product|tests")
      # With equal flags, the library and its modules share one precompiled header.
      target_link_libraries(product_libraries INTERFACE $<COMPILE_ONLY:${targets}>)
    endif()
  endif()
endforeach()
