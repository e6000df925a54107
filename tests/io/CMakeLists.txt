find_package(TIFF REQUIRED)
find_package(ZLIB REQUIRED)

graphloop_add_tests(graphloop_io_tests
  SOURCES files.cpp graph_test.cpp image_test.cpp matrix_test.cpp output_test.cpp public_data_test.cpp
          round_trip_test.cpp stack_test.cpp
  LIBRARIES graphloop_io rapidcheck TIFF::TIFF ZLIB::ZLIB)
# Building these tests takes far longer than running them.
target_compile_options(graphloop_io_tests PRIVATE -O0)
