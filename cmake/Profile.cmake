# Compiler settings for each LAKEBED_PROFILE, and how sources are grouped into translation units.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# DuckDB's inline functions must match its released library, which is built without assertions.
add_compile_definitions(NDEBUG)
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Werror=return-type)
add_link_options(LINKER:--as-needed)

# The vptr check needs type information that DuckDB's library does not export.
set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)

if(LAKEBED_PROFILE STREQUAL release)
  add_compile_options(-O2 -fno-semantic-interposition)
  # To GCC, a source file that a unity build includes looks like a header.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
elseif(LAKEBED_PROFILE STREQUAL debug)
  add_compile_options(-O0 -g1)
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
    # With no timestamp and its inputs embedded, ccache can share the precompiled header between checkouts.
    add_compile_options("SHELL:-Xclang -fno-pch-timestamp" "SHELL:-Xclang -fmodules-embed-all-files")
  else()
    add_compile_options(-fpch-preprocess)
  endif()
elseif(LAKEBED_PROFILE STREQUAL sanitize)
  add_compile_options(-O0 -g1 ${sanitizers})
  add_link_options(${sanitizers})
elseif(LAKEBED_PROFILE STREQUAL fuzz)
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
    message(FATAL_ERROR "Fuzzing needs Clang and its runtime libraries. Set CXX=clang++.")
  endif()
  add_compile_options(-O1 -g1 ${sanitizers} -fsanitize=fuzzer-no-link)
  add_link_options(${sanitizers})
else()
  message(FATAL_ERROR "LAKEBED_PROFILE is '${LAKEBED_PROFILE}'; choose release, debug or sanitize.")
endif()

# Adds every .cpp file under `root` to `target`, but for those in the subfolders that follow. Parsing DuckDB's headers
# is most of the cost of a file, so each folder is compiled as one unit, except in the debug profile, where an edit
# should rebuild as little as possible.
function(lakebed_add_sources target root)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${root}/*.cpp)
  foreach(left_out IN LISTS ARGN)
    list(FILTER sources EXCLUDE REGEX "^${root}/${left_out}/")
  endforeach()
  target_sources(${target} PRIVATE ${sources})
  if(LAKEBED_PROFILE STREQUAL debug)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
