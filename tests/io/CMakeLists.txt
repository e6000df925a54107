find_package(TIFF REQUIRED)
find_package(ZLIB REQUIRED)

graphloop_add_tests(graphloop_io_tests
  SOURCES files.cpp graph_test.cpp image_test.cpp matrix_test.cpp output_test.cpp public_data_test.cpp
          round_trip_test.cpp
  LIBRARIES graphloop_io rapidcheck TIFF::TIFF ZLIB::ZLIB)
# Building these tests takes far longer than running them.
set_target_properties(graphloop_io_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(graphloop_io_tests PRIVATE -O0)
