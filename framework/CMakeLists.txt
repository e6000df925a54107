graphloop_add_library(framework
  src/data/allocation.cpp src/data/availability.cpp src/data/buffer.cpp src/data/callback_scope.cpp
  src/data/context.cpp src/data/history.cpp src/data/layout.cpp
  src/describe/alias_checker.cpp src/describe/body_watch.cpp src/describe/condition.cpp src/describe/description.cpp
  src/describe/sequence.cpp src/describe/step.cpp src/describe/tiling.cpp src/describe/validation.cpp
  src/plan/control_queue.cpp src/plan/effects.cpp src/plan/emitter.cpp src/plan/hoisting.cpp src/plan/permutation.cpp
  src/plan/planner.cpp src/plan/print.cpp src/plan/schedule.cpp src/plan/shortcut.cpp
  src/backend/executor.cpp src/backend/host_executor.cpp src/backend/image.cpp src/backend/linkage.cpp
  src/backend/linker.cpp src/backend/program.cpp src/backend/report.cpp src/backend/stream_executor.cpp
  src/graph/capture.cpp src/graph/graph_builder.cpp src/graph/graph_executor.cpp src/graph/joining.cpp
  src/graph/recordings.cpp src/graph/steering_table.cpp
  src/cuda/control_kernel.cu src/cuda/device_memory.cpp src/cuda/driver_context.cpp src/cuda/gpu.cpp
  src/cuda/leftovers.cpp src/cuda/loans.cpp src/cuda/memory_pool.cpp src/cuda/memory_steps.cu src/cuda/support.cpp)
target_compile_options(graphloop_framework PUBLIC $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
# See detail/toolkit.hpp. An installation that was built with 12.8 can be used with 12.9.
if(CUDAToolkit_VERSION_MAJOR EQUAL 12)
  target_compile_definitions(graphloop_framework PUBLIC _CCCL_HAS_NO_ATTRIBUTE_NO_UNIQUE_ADDRESS)
endif()
target_link_libraries(graphloop_framework PUBLIC CUDA::cudart_static libcudacxx::libcudacxx)

if(GRAPHLOOP_WITH_KOKKOS)
  include(${PROJECT_SOURCE_DIR}/cmake/Kokkos.cmake)
  # Only this file is compiled with Kokkos's options.
  add_library(graphloop_parallel OBJECT src/backend/parallel.cpp)
  graphloop_configure_target(graphloop_parallel)
  target_include_directories(graphloop_parallel PRIVATE include src)
  target_link_libraries(graphloop_parallel PRIVATE Kokkos::kokkos)
  target_sources(graphloop_framework PRIVATE $<TARGET_OBJECTS:graphloop_parallel>)
  target_link_libraries(graphloop_framework INTERFACE $<LINK_ONLY:Kokkos::kokkos>)
  if(graphloop_kokkos_is_threaded)
    find_package(OpenMP REQUIRED COMPONENTS CXX)
    target_link_libraries(graphloop_parallel PRIVATE OpenMP::OpenMP_CXX)
    target_link_libraries(graphloop_framework INTERFACE $<LINK_ONLY:OpenMP::OpenMP_CXX>)
  endif()
else()
  target_sources(graphloop_framework PRIVATE src/backend/no_parallel.cpp)
endif()
