# Enables CUDA for one architecture, the machine's own or else 90, plus its PTX.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE capability ERROR_QUIET)
  set(architecture 90)
  if(capability MATCHES "^([0-9]+)\\.([0-9])")
    set(architecture ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architecture} CACHE STRING "CUDA architectures")
endif()
enable_language(CUDA)
include(${CMAKE_CURRENT_LIST_DIR}/Cuda20.cmake)
find_package(CUDAToolkit 13.0 REQUIRED)
find_package(CCCL CONFIG REQUIRED GLOBAL HINTS ${CUDAToolkit_LIBRARY_DIR}/cmake)
