# Enables CUDA, and finds the parts of the toolkit that the libraries use.
include(${CMAKE_CURRENT_LIST_DIR}/CudaDefaults.cmake)
enable_language(CUDA)
find_package(CUDAToolkit 12.8 REQUIRED)
find_package(libcudacxx CONFIG REQUIRED HINTS ${CUDAToolkit_LIBRARY_DIR}/cmake)
