graphloop_add_tests(graphloop_kernel_tests SOURCES scramble.cu stencil_test.cpp LIBRARIES graphloop::kernels)
