# The target detprep::detprep, in a folder that `cargo xtask capi --cmake` wrote.
#
# Each archive has all the libraries of its architecture. detprep.h picks one from the compiler's
# own macros, so it does not matter where a project sets its flags.
cmake_minimum_required(VERSION 3.13...3.31)

if(TARGET detprep::detprep)
  return()
endif()

# Nothing links yet with many cross compilers.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
set(probe "${CMAKE_CURRENT_BINARY_DIR}/is_riscv.c")
if(NOT C IN_LIST languages)
  string(APPEND probe pp)
endif()
file(WRITE "${probe}" "extern const int is_riscv;\nconst int is_riscv = __riscv;\n")
try_compile(DETPREP_IS_RISCV "${CMAKE_CURRENT_BINARY_DIR}" "${probe}")

add_library(detprep INTERFACE)
add_library(detprep::detprep ALIAS detprep)
target_include_directories(detprep INTERFACE "${CMAKE_CURRENT_LIST_DIR}")

set(archive "${CMAKE_CURRENT_LIST_DIR}/arm/libdetprep.a")
if(DETPREP_IS_RISCV)
  set(archive "${CMAKE_CURRENT_LIST_DIR}/riscv/libdetprep.a")
endif()
# Without it, detprep.h says which library to build.
if(EXISTS "${archive}")
  target_link_libraries(detprep INTERFACE "${archive}")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/detprep.h")
