# Settings that graphloop's own build and an embedder's both need. They are cached so as to reach every directory.

# Unless one has been chosen, build for one architecture, plus its PTX: the nearest to the machine's own, or else 90.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  block()
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                    OUTPUT_VARIABLE capability ERROR_QUIET)
    set(architecture 90)
    if(capability MATCHES "^([0-9]+)\\.([0-9])")
      # nvcc refuses an architecture that it does not know, and CMake would then call it broken.
      set(own ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
      find_program(nvcc NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc PATHS /usr/local/cuda/bin NO_CACHE REQUIRED)
      execute_process(COMMAND ${nvcc} --list-gpu-arch OUTPUT_VARIABLE known)
      string(REGEX MATCHALL "[0-9]+" known "${known}")
      list(SORT known COMPARE NATURAL)
      list(GET known 0 architecture)
      if(own LESS architecture)
        message(WARNING "${nvcc} cannot compile for this machine's GPU, whose architecture is ${own}, "
                        "so programs will run on its CPU. To use the GPU, build in a new folder with CUDA 12.8 or 12.9.")
      endif()
      foreach(candidate IN LISTS known)
        if(candidate LESS_EQUAL own)
          set(architecture ${candidate})
        endif()
      endforeach()
    endif()
    set(CMAKE_CUDA_ARCHITECTURES ${architecture} CACHE STRING "CUDA architectures")
  endblock()
endif()

# CMake 3.25.1 does not know nvcc's C++20 flag.
if(CMAKE_VERSION VERSION_LESS 3.25.2)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
endif()
