# `cargo xtask capi --cmake --example recipe.h` builds this, with recipe.h in the build folder.
cmake_minimum_required(VERSION 3.13...3.31)
project(example C)

add_executable(example main.c board.c)

# These two lines are all that a project needs.
add_subdirectory("${DETPREP_DIR}" detprep)
target_link_libraries(example PRIVATE detprep::detprep)

# An SDK would see to the rest.
target_include_directories(example PRIVATE "${CMAKE_BINARY_DIR}")
target_compile_options(example PRIVATE -Os -ffreestanding -Wall -Wextra -Werror)
target_link_options(example PRIVATE
  -nostdlib "-T${CMAKE_CURRENT_LIST_DIR}/link.ld" LINKER:--gc-sections,--fatal-warnings)
target_link_libraries(example PRIVATE gcc)
