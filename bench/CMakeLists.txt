find_package(benchmark REQUIRED)

# It has the program's main(), which runs whichever suites are linked with it.
add_library(graphloop_bench_harness OBJECT support/harness.cpp support/main.cpp)
graphloop_configure_target(graphloop_bench_harness)
target_compile_definitions(graphloop_bench_harness PRIVATE GRAPHLOOP_VERSION="${PROJECT_VERSION}")
target_include_directories(graphloop_bench_harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(graphloop_bench_harness PRIVATE graphloop::framework benchmark::benchmark CUDA::cublas
                                                      CUDA::cusparse)

add_executable(graphloop_bench
  loops/described.cu loops/hand_written.cu loops/suite.cpp multigrid/suite.cpp stencil/suite.cpp stencil/sweeps.cu
  pressure/suite.cu
  ports/cg.cu ports/decay.cu ports/search.cu ports/spectral.cu ports/star.cu ports/stepping.cu ports/suite.cpp
  ports/worklist.cu)
graphloop_configure_target(graphloop_bench)
target_link_libraries(graphloop_bench PRIVATE graphloop_bench_harness graphloop::solvers CUDA::cufft)
if(GRAPHLOOP_WITH_MPI)
  target_sources(graphloop_bench PRIVATE mpi/suite.cpp)
  target_link_libraries(graphloop_bench PRIVATE graphloop::mpi)
endif()
if(GRAPHLOOP_BUILD_COMMAND)
  target_sources(graphloop_bench PRIVATE applications/cases.cpp applications/plain.cu applications/suite.cpp io/suite.cpp
                                         amg/suite.cpp krylov/library_loops.cu krylov/problems.cpp krylov/suite.cpp
                                         lifecycle/suite.cpp)
  target_link_libraries(graphloop_bench PRIVATE graphloop_io CUDA::cublas CUDA::cusparse)
endif()
