graphloop_add_tests(graphloop_kernel_tests
  SOURCES csr_matrix_test.cpp kit_steps.cu kit_test.cpp parallel_beam_test.cpp vectors_test.cpp
          stencil/relax_test.cpp stencil/relaxation.cu stencil/scramble.cu stencil/stencil_test.cpp
          stencil/system_test.cpp stencil/systems.cu
  LIBRARIES graphloop::kernels)
