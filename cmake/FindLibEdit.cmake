# libedit ships no CMake package. Defines LibEdit::LibEdit.

find_path(LibEdit_INCLUDE_DIR histedit.h REQUIRED)
find_library(LibEdit_LIBRARY edit REQUIRED)
add_library(LibEdit::LibEdit UNKNOWN IMPORTED)
set_target_properties(LibEdit::LibEdit PROPERTIES IMPORTED_LOCATION ${LibEdit_LIBRARY}
                                                  INTERFACE_INCLUDE_DIRECTORIES ${LibEdit_INCLUDE_DIR})
set(LibEdit_FOUND TRUE)
