find_package(OpenMP REQUIRED COMPONENTS CXX)

add_executable(run_example support/run_example.cpp)
graphloop_configure_target(run_example)
target_link_libraries(run_example PRIVATE graphloop::framework)

# graphloop_add_example(<name> <back end>...) builds <name>.cu or .cpp as example_<name>, and tests it on each back end.
function(graphloop_add_example name)
  file(GLOB source RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${name}.cu ${name}.cpp)
  add_executable(example_${name} ${source})
  graphloop_configure_target(example_${name})
  target_link_libraries(example_${name} PRIVATE graphloop::framework)
  foreach(backend IN LISTS ARGN)
    add_test(NAME Example.${name}/${backend} COMMAND run_example $<TARGET_FILE:example_${name}>)
    set_tests_properties(Example.${name}/${backend} PROPERTIES ENVIRONMENT GRAPHLOOP_BACKEND=${backend}
                                                               SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

graphloop_add_example(jacobi graph stream host)
graphloop_add_example(jacobi_steps graph stream host)
graphloop_add_example(port_host_loop graph stream)
graphloop_add_example(worklist graph stream)
graphloop_add_example(reduce_then_use graph stream host)
graphloop_add_example(select_branch graph stream host)
graphloop_add_example(adaptive_steps graph stream host)
graphloop_add_example(implicit_heat graph stream host)
graphloop_add_example(newton_cg graph stream host)
graphloop_add_example(own_krylov_method graph stream host)
graphloop_add_example(own_stencil graph stream host)
graphloop_add_example(gray_scott graph stream host)
graphloop_add_example(acoustic_wave graph stream host)
graphloop_add_example(fdtd graph stream host)
graphloop_add_example(cavity graph stream host)
graphloop_add_example(library_cg graph stream)
graphloop_add_example(openmp_threads graph stream host)

# By symmetry, the centre of the plate is at a quarter of the hot edge's temperature. This accepts 25 +- 0.01.
foreach(name jacobi jacobi_steps)
  set_tests_properties(Example.${name}/graph Example.${name}/stream Example.${name}/host PROPERTIES
                       PASS_REGULAR_EXPRESSION "converged.*centre: (24\\.99[0-9]*|25|25\\.00[0-9]*)\n")
endforeach()

# These write a picture of their field in the working folder.
foreach(name jacobi jacobi_steps own_stencil gray_scott acoustic_wave newton_cg cavity)
  target_link_libraries(example_${name} PRIVATE graphloop::kernels graphloop::io)
endforeach()
foreach(name implicit_heat newton_cg own_krylov_method cavity)
  target_link_libraries(example_${name} PRIVATE graphloop::solvers)
endforeach()
target_link_libraries(example_fdtd PRIVATE graphloop::kernels)
target_link_libraries(example_library_cg PRIVATE CUDA::cublas CUDA::cusparse)
target_link_libraries(example_openmp_threads PRIVATE OpenMP::OpenMP_CXX)
target_compile_options(example_openmp_threads PRIVATE -Xcompiler=${OpenMP_CXX_FLAGS})
