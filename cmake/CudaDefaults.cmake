# Settings that graphloop's own build and an embedder's both need. They are cached so as to reach every directory.

# Sets `architecture` to the nearest to `own` that nvcc and graphloop both support. nvcc refuses one that it does not
# know, and CMake would then call it broken.
function(graphloop_nearest_architecture own)
  find_program(graphloop_nvcc NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc NO_CACHE
               HINTS ${CUDAToolkit_BIN_DIR} ${CUDAToolkit_ROOT}/bin PATHS /usr/local/cuda/bin)
  execute_process(COMMAND ${graphloop_nvcc} --list-gpu-arch OUTPUT_VARIABLE known ERROR_QUIET)
  string(REGEX MATCHALL "[7-9][0-9]|1[0-9][0-9]" known "${known}")
  list(SORT known COMPARE NATURAL)
  list(POP_FRONT known architecture)
  foreach(candidate IN LISTS known)
    if(candidate LESS_EQUAL own)
      set(architecture ${candidate})
    endif()
  endforeach()
  if(NOT architecture)
    set(architecture ${own})
  elseif(own LESS architecture)
    message(WARNING "This machine's GPU has the architecture ${own}, and graphloop needs ${architecture} with this CUDA, so "
                    "programs will run on the CPU. For architecture 70, build in a new folder with CUDA 12.8 or 12.9.")
  endif()
  set(architecture ${architecture} PARENT_SCOPE)
endfunction()

# Unless one has been chosen, build for one architecture, the machine's own or else 90, plus its PTX.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  block()
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                    OUTPUT_VARIABLE capability ERROR_QUIET)
    set(architecture 90)
    if(capability MATCHES "^([0-9]+)\\.([0-9])")
      graphloop_nearest_architecture(${CMAKE_MATCH_1}${CMAKE_MATCH_2})
    endif()
    set(CMAKE_CUDA_ARCHITECTURES ${architecture} CACHE STRING "CUDA architectures")
  endblock()
endif()

# CMake 3.25.1 does not know nvcc's C++20 flag.
if(CMAKE_VERSION VERSION_LESS 3.25.2)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
endif()
