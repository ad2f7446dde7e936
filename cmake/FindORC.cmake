# Defines ORC::ORC. Its own CMake package would search for protobuf's, and add a definition to every file's flags.

find_path(ORC_INCLUDE_DIR orc/OrcFile.hh REQUIRED)
find_library(ORC_LIBRARY orc REQUIRED)
add_library(ORC::ORC UNKNOWN IMPORTED)
set_target_properties(ORC::ORC PROPERTIES IMPORTED_LOCATION ${ORC_LIBRARY}
                                          INTERFACE_INCLUDE_DIRECTORIES ${ORC_INCLUDE_DIR})
set(ORC_FOUND TRUE)
