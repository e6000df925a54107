# A project that uses graphloop, as its users' would. ../run copies it elsewhere and builds it in each way.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

set(WAY package CACHE STRING "How to get graphloop: package, subdirectory or fetch")
set(CUDA never CACHE STRING "When to enable CUDA: before getting graphloop, after it, or never")

if(CUDA STREQUAL "before")
  enable_language(CUDA)
endif()

if(WAY STREQUAL "package")
  find_package(graphloop 0.1 REQUIRED)
elseif(WAY STREQUAL "fetch")
  include(FetchContent)
  FetchContent_Declare(graphloop GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(graphloop)
else()
  # These are FetchContent's folders, so that the two ways share one compilation of the libraries.
  add_subdirectory(${PROJECT_BINARY_DIR}/_deps/graphloop-src _deps/graphloop-build)
endif()

# Only to save time: the kernels and solvers are all compiled alike, so those that are called here stand for all.
if(NOT WAY STREQUAL "package")
  set_property(TARGET graphloop_solvers PROPERTY SOURCES src/jacobi.cu)
  set_property(TARGET graphloop_kernels PROPERTY SOURCES src/sparse/csr_matrix.cpp src/sparse/row_schedule.cpp)
endif()

if(CUDA STREQUAL "after")
  enable_language(CUDA)
endif()

set(warnings -Wall -Wextra -Wshadow -Wconversion -Werror)

add_executable(call_solver call_solver.cpp)
target_link_libraries(call_solver PRIVATE graphloop::graphloop)
target_compile_options(call_solver PRIVATE ${warnings} -Wpedantic)

# A C++17 application keeps graphloop behind one C++20 file. PRIVATE stops the standard from spreading.
add_library(pair STATIC cxx17/pair.cpp)
target_link_libraries(pair PRIVATE graphloop::graphloop)
add_executable(cxx17_application cxx17/application.cpp)
set_target_properties(cxx17_application PROPERTIES CXX_STANDARD 17)
target_link_libraries(cxx17_application PRIVATE pair)

if(WITH_OWN_KOKKOS)
  add_executable(own_kokkos own_kokkos.cpp)
  target_link_libraries(own_kokkos PRIVATE graphloop::graphloop Kokkos::kokkos)
endif()

if(NOT CUDA STREQUAL "never")
  add_executable(own_steps own_steps.cu)
  target_link_libraries(own_steps PRIVATE graphloop::graphloop)
  list(TRANSFORM warnings PREPEND -Xcompiler=)
  target_compile_options(own_steps PRIVATE ${warnings} -Werror=all-warnings)
endif()

if(WITH_MPI)
  find_package(graphloop 0.1 REQUIRED COMPONENTS mpi)
  add_executable(call_mpi call_mpi.cpp)
  target_link_libraries(call_mpi PRIVATE graphloop::mpi)
endif()

if(WITH_IO)
  find_package(graphloop 0.1 REQUIRED COMPONENTS io)
  add_executable(read_matrix read_matrix.cpp)
  target_link_libraries(read_matrix PRIVATE graphloop::io graphloop::solvers)
endif()
