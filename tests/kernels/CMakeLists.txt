graphloop_add_tests(graphloop_kernel_tests
  SOURCES csr_matrix_test.cpp parallel_beam_test.cpp scramble.cu stencil_test.cpp
  LIBRARIES graphloop::kernels)
