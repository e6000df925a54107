# The system's own is the one that has its matplotlib.
find_program(GRAPHLOOP_PYTHON python3 HINTS /usr/bin REQUIRED)

add_executable(sample_bench sample_suites.cpp)
graphloop_configure_target(sample_bench)
target_link_libraries(sample_bench PRIVATE graphloop_bench_harness)

add_test(NAME bench_tests COMMAND ${GRAPHLOOP_PYTHON} -B -m unittest discover -p *_test.py
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_property(TEST bench_tests PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/bench
                                                   SAMPLE_BENCH=$<TARGET_FILE:sample_bench>)
