# A project of its own, since it needs Clang and no CUDA. docs/formats.md has the commands.
cmake_minimum_required(VERSION 3.25)
project(graphloop_fuzz LANGUAGES CXX)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(root ${PROJECT_SOURCE_DIR}/../../..)
set(GRAPHLOOP_SANITIZE address,undefined)
include(${root}/cmake/Targets.cmake)
add_compile_options(-O1 -g -fsanitize=fuzzer-no-link -D_GLIBCXX_ASSERTIONS)
add_subdirectory(${root}/io io)

foreach(reader IN ITEMS matrix vector graph image)
  add_executable(fuzz_${reader} fuzz_readers.cpp)
  graphloop_configure_target(fuzz_${reader})
  target_compile_definitions(fuzz_${reader} PRIVATE GRAPHLOOP_FUZZ_READER=${reader})
  target_link_libraries(fuzz_${reader} PRIVATE graphloop_io -fsanitize=fuzzer)
endforeach()
