# Enables CUDA, and finds the parts of the toolkit that the libraries use.
include(${CMAKE_CURRENT_LIST_DIR}/CudaDefaults.cmake)
enable_language(CUDA)
find_package(CUDAToolkit 13.0 REQUIRED)
find_package(libcudacxx CONFIG REQUIRED HINTS ${CUDAToolkit_LIBRARY_DIR}/cmake)

# CCCL's own alias of this name stands for a target that install(EXPORT) cannot refer to.
if(NOT TARGET CCCL::libcudacxx)
  add_library(CCCL::libcudacxx ALIAS libcudacxx::libcudacxx)
endif()
