find_package(MPI REQUIRED COMPONENTS CXX)

add_executable(graphloop_mpi_tests main.cpp communicator_test.cpp slab_test.cpp solver_test.cpp stencil_test.cu)
graphloop_configure_target(graphloop_mpi_tests)
target_include_directories(graphloop_mpi_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(graphloop_mpi_tests PRIVATE graphloop::mpi GTest::gmock)
target_compile_options(graphloop_mpi_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
if(TARGET graphloop::mpi_io)
  target_sources(graphloop_mpi_tests PRIVATE slab_files_test.cpp)
  target_link_libraries(graphloop_mpi_tests PRIVATE graphloop::mpi_io)
endif()

foreach(ranks 1 2 3)
  add_test(NAME mpi_on_${ranks}_ranks
           COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:graphloop_mpi_tests>)
  # Open MPI otherwise refuses root and more ranks than cores, and looks for networks. A hang is a failure.
  set_tests_properties(mpi_on_${ranks}_ranks PROPERTIES PROCESSORS ${ranks} TIMEOUT 600 ENVIRONMENT
    "OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1;OMPI_MCA_rmaps_base_oversubscribe=1;OMPI_MCA_btl=self,vader;OMPI_MCA_mpi_yield_when_idle=1")
endforeach()
