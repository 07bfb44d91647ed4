# The example in a project laid out as Zephyr's are: the flags are on an interface library, here
# even set last, and the application is a static library that the executable links.
cmake_minimum_required(VERSION 3.20)
project(sdk C)
set(example "${CMAKE_CURRENT_LIST_DIR}/../../../core/capi/example")

add_library(sdk_interface INTERFACE)
add_library(app STATIC "${example}/main.c")
target_link_libraries(app PUBLIC sdk_interface)
add_executable(example "${example}/board.c")
target_link_libraries(example PRIVATE app gcc)

add_subdirectory("${DETPREP_DIR}" detprep)
target_link_libraries(app PRIVATE detprep::detprep)

target_include_directories(sdk_interface INTERFACE "${CMAKE_BINARY_DIR}")
target_compile_options(sdk_interface INTERFACE -Os -ffreestanding
  "$<$<COMPILE_LANGUAGE:C>:SHELL:${FLAGS}>")
target_link_options(sdk_interface INTERFACE "SHELL:${FLAGS}" -nostdlib "-T${example}/link.ld")
