find_package(nlohmann_json 3.9 REQUIRED)

graphloop_add_tests(graphloop_cli_tests
  SOURCES command.cpp clustering_test.cpp denoise_test.cpp heat_test.cpp inspect_test.cpp poisson_test.cpp
          reconstruct_test.cpp scanned_files_test.cpp solve_test.cpp texture_test.cpp top_level_test.cpp
  LIBRARIES graphloop::framework graphloop_io nlohmann_json::nlohmann_json)
if(GRAPHLOOP_WITH_MPI)
  target_sources(graphloop_cli_tests PRIVATE mpi_test.cpp)
endif()
target_compile_definitions(graphloop_cli_tests PRIVATE GRAPHLOOP_VERSION="${PROJECT_VERSION}"
                                                       GRAPHLOOP_HAS_HOST_BACKEND=$<BOOL:${GRAPHLOOP_WITH_KOKKOS}>)

# The tests look for the command in their own folder, so that the two can be copied to another machine.
add_dependencies(graphloop_cli_tests graphloop_cli)
set_target_properties(graphloop_cli_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:graphloop_cli>)

add_library(old_driver SHARED old_driver.cpp)
set_target_properties(old_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                            LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:graphloop_cli>/old_driver)
add_dependencies(graphloop_cli_tests old_driver)

# Optimising would take far longer than running the tests.
target_compile_options(graphloop_cli_tests PRIVATE -O0)
