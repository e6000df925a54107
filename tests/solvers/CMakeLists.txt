graphloop_add_tests(graphloop_solver_tests
  SOURCES jacobi_test.cpp krylov_test.cpp krylov_stopping_test.cpp linear_method_test.cpp operator_test.cpp
          amg_test.cpp linear_solver_test.cpp null_space_test.cpp stopping_rule_test.cpp
          multigrid_cg_test.cpp multigrid_test.cpp poisson_grid_test.cpp poisson_jacobi_test.cpp
          pressure_test.cpp heat_test.cpp perona_malik_test.cpp
          clustering_test.cpp haralick_texture_test.cpp osem_test.cpp
          joining_test.cpp
  LIBRARIES graphloop::solvers)
if(TARGET graphloop_io)
  target_sources(graphloop_solver_tests PRIVATE applications_data_test.cpp public_data_test.cpp)
  target_link_libraries(graphloop_solver_tests PRIVATE graphloop_io)
endif()

# Optimising would take far longer than running the tests.
target_compile_options(graphloop_solver_tests PRIVATE -O0)
