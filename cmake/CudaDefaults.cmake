# Settings that graphloop's own build and an embedder's both need. They are cached so as to reach every directory.

# Unless one has been chosen, build for one architecture, the machine's own or else 90, plus its PTX.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  block()
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                    OUTPUT_VARIABLE capability ERROR_QUIET)
    set(architecture 90)
    if(capability MATCHES "^([0-9]+)\\.([0-9])")
      set(architecture ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
    endif()
    set(CMAKE_CUDA_ARCHITECTURES ${architecture} CACHE STRING "CUDA architectures")
  endblock()
endif()

# CMake 3.25.1 does not know nvcc's C++20 flag.
if(CMAKE_VERSION VERSION_LESS 3.25.2)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
endif()
